"""The process that assigns sites to the workers and keeps its children alive. It never sees a page."""
