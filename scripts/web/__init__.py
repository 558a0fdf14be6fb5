"""The editor in a browser: a server over the model of edits, and in `page/`, its front end."""
