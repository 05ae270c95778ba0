"""A general client for OpenAI-compatible chat servers, and utilities for building prompts."""
