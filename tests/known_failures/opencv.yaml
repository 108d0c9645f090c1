# It fails no case of the shipped suite.
opencv:
