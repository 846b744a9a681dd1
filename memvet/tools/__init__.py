"""The demo, the drills, the doctor and evaluation: programs that run on the services."""
