"""The text of PDF, Word, PowerPoint, OpenDocument and Outlook files."""
