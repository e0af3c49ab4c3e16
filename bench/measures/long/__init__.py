"""The measures that take many minutes and gigabytes of disk, and so run only when named."""
