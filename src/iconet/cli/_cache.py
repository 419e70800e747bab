"""JAX's compile cache, which saves seconds on every fit after the first. Only commands that fit turn it on."""

import os

import platformdirs


def use_compile_cache() -> None:
    """Whoever can write to the cache can run code, so it is used only in a folder that is this user's alone."""
    import jax

    folder = platformdirs.user_cache_path("iconet") / "compiled"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return
    if os.name == "nt" or (status.st_uid == os.getuid() and not status.st_mode & 0o077):
        jax.config.update("jax_compilation_cache_dir", str(folder))  # type: ignore[no-untyped-call]
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)  # type: ignore[no-untyped-call]
