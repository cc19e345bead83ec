"""What runs in the viewport: the brush, its overlay and the landmark picker."""
