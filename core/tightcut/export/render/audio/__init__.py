"""The audio of a render: assembly from clips, mixing, loudness and encoding."""
