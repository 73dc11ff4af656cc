"""Internal: arguments and settings, read and checked once into typed values."""
