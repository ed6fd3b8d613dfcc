"""Curve registration: series as one spline curve, warped in time and scaled."""
