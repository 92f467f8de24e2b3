"""The 16 LMDB environments that hold the pages and the frontiers, and the one commit that writes both."""
