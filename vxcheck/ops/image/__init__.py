"""Borders, filtering, sampling and valid regions, shared by the acl and openvx ops."""
