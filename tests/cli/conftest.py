from fixtures import in_tmp_path, own_home  # noqa: F401
