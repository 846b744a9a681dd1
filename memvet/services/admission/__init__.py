"""The pipeline that decides a candidate. Start at `pipeline.py`."""
