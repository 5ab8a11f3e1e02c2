"""Pictures. They are drawn without pyplot, so nothing needs a display."""
