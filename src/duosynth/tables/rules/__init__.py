"""Relations between columns that real rows keep, exactly or nearly, and synthetic ones too."""
