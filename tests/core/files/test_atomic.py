import errno
import os
from pathlib import Path, PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dcod_core.files import atomic


def test_a_file_has_no_name_until_it_is_whole(tmp_path):
    with atomic.writing(tmp_path / "a") as file:
        file.write(b"new")
        assert not (tmp_path / "a").exists()
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"new"}


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic.writing(tmp_path / "a", overwrite=True) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"old"}


def _refuse(number):
    def refuse(*_, **__):
        raise OSError(number, os.strerror(number))

    return refuse


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_nothing_is_replaced_unasked_even_if_it_appears_meanwhile(tmp_path, monkeypatch, has_hard_links):
    if not has_hard_links:
        monkeypatch.setattr(os, "link", _refuse(errno.EPERM))
    with pytest.raises(atomic.ExistsError, match="already exists"), atomic.writing(tmp_path / "a") as file:
        file.write(b"mine")
        atomic.write_bytes(tmp_path / "a", b"theirs")
    assert (tmp_path / "a").read_bytes() == b"theirs"
    atomic.write_bytes(tmp_path / "a", b"asked", overwrite=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"asked"}


@pytest.mark.parametrize(
    ("number", "cause"),
    [
        (errno.ENOSPC, "disk is full"),
        (errno.EROFS, "read-only"),
        (errno.EACCES, "read-only"),
        (errno.EIO, "error"),
    ],
)
def test_a_refusal_of_the_disk_names_its_cause(tmp_path, monkeypatch, number, cause):
    monkeypatch.setattr(os, "fsync", _refuse(number))
    with pytest.raises(atomic.DiskError, match=f"a could not be saved: .*{cause}"):
        atomic.write_bytes(tmp_path / "a", b"new")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "cause"), [("gone/a", "folder is not there"), (".", "is a folder"), ("a" * 300, "long")]
)
def test_a_place_that_cannot_be_written_is_found_out_beforehand(tmp_path, name, cause):
    with pytest.raises(atomic.StorageError, match=cause):
        atomic.check_writable(tmp_path / name, overwrite=True)
    atomic.check_writable(tmp_path / "a")
    assert not list(tmp_path.iterdir())


@settings(max_examples=200)
@given(
    st.text() | st.sampled_from(["..", "../../x", "/etc/x", "C:\\x", "nul", "CON.txt", "é" * 300, "\udc80"])
)
def test_a_typed_name_stays_in_its_folder(typed):
    name = atomic.safe_name(typed)
    assert name not in ("", ".", "..")
    assert Path(name).name == PureWindowsPath(name).name == name
    assert name.upper().partition(".")[0] not in ("NUL", "CON")
    assert len(name.encode()) < 200


def test_an_ordinary_name_is_kept():
    assert atomic.safe_name("Zelle 3 (細胞), 5 µm") == "Zelle 3 (細胞), 5 µm"
