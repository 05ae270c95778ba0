from tightcut.cli.main import main

main()
