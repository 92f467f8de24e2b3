"""What a stored page says: its title, main text, date, language and links. A crawl needs none of this."""
