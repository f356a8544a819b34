"""Bags, videos, landmark files and annotations."""
