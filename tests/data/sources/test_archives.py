import io
import os
import random
import shutil
import stat
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from seaglass.data.sources import archives, placement
from seaglass.data.sources.fetch import fetch
from seaglass.errors import InputError, SeaglassError

FILES = {"cargo/1.jpg": b"one", "tanker/船 2.jpg": random.Random(0).randbytes(3000)}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def write_zip(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return path


def write_tar(path, members):
    """A member's content is its bytes, or its type and the target of its link."""
    with tarfile.open(path, f"w:{path.suffix[1:]}".replace(":tar", "")) as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
            else:
                member.type, member.linkname = content
                archive.addfile(member)
    return path


@pytest.fixture(params=["zip", "tar.gz"])
def pack(request, tmp_path):
    write = write_zip if request.param == "zip" else write_tar
    return lambda members: write(tmp_path / f"ships.{request.param}", members)


def unpacked(archive):
    return fetch(str(archive), None, archive.parent / "cache").path


def refusal(archive, kind=InputError):
    """The message, after checking that nothing is left behind, in the cache or beside it."""
    with pytest.raises(kind) as raised:
        unpacked(archive)
    left = [name for name in contents(archive.parent) if not name.startswith("cache/locks/")]
    assert left == [archive.name]
    assert str(archive) in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_of_a_folder_gives_that_folder(tmp_path, kind):
    for name, content in FILES.items():
        (tmp_path / "export" / name).parent.mkdir(parents=True)
        (tmp_path / "export" / name).write_bytes(content)
    archive = shutil.make_archive(str(tmp_path / "ships.v2"), kind, tmp_path, "export")
    source = fetch(archive, "ignored", tmp_path / "cache")
    assert contents(source.path) == FILES
    assert (source.name, source.tags) == ("ships.v2", {"uri": archive})


def test_a_lone_folder_that_names_a_split_is_kept(pack):
    assert contents(unpacked(pack([("test/cargo/1.jpg", b"")]))) == {"test/cargo/1.jpg": b""}


def test_content_is_unpacked_once_and_again_when_it_changes(pack, capsys):
    archive = pack(FILES.items())
    renamed = Path(shutil.copy(archive, archive.with_name(f"copy-{archive.name}")))
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(unpacked, [archive, renamed] * 2))) == 1
    assert capsys.readouterr().err.count("Unpacking") == 1
    assert contents(unpacked(pack([("new.jpg", b"new")]))) == {"new.jpg": b"new"}


def test_a_zip_made_on_windows_has_folders(tmp_path):
    members = [("cargo\\", b""), ("cargo\\1.jpg", b"1"), ("tanker\\2.jpg", b"2")]
    folder = unpacked(write_zip(tmp_path / "SHIPS.ZIP", members))
    assert contents(folder) == {"cargo/1.jpg": b"1", "tanker/2.jpg": b"2"}


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_zip_names_of_unstated_encoding_are_read(tmp_path, encoding):
    raw = "pêche.jpg".encode(encoding)
    archive = write_zip(tmp_path / "ships.zip", [("x" * len(raw), b"1")])
    archive.write_bytes(archive.read_bytes().replace(b"x" * len(raw), raw))
    assert contents(unpacked(archive)) == {"pêche.jpg": b"1"}


@pytest.mark.parametrize(
    "name", ["../../../out", "a/../../../../out", "..\\..\\..\\out", "C:\\out", "{folder}/out"]
)
def test_a_member_cannot_be_written_outside(pack, tmp_path, name):
    assert "outside the dataset" in refusal(pack([(name.format(folder=tmp_path), b"x")]))


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE])
@pytest.mark.parametrize("target", ["../../..", "../../../ships.tar", "{folder}/ships.tar"])
def test_a_tar_link_cannot_lead_outside(tmp_path, kind, target):
    members = [("link", (kind, target.format(folder=tmp_path))), ("link/out", b"x")]
    assert "does not lead to a file" in refusal(write_tar(tmp_path / "ships.tar", members))


def test_a_zip_link_cannot_lead_outside(tmp_path):
    link = zipfile.ZipInfo("link.jpg")
    link.external_attr = stat.S_IFLNK << 16
    archive = write_zip(tmp_path / "ships.zip", [(link, "../../../ships.zip")])
    assert "does not lead to a file" in refusal(archive)


def test_links_to_files_inside_become_plain_files(tmp_path):
    members = [
        ("b/soft", (tarfile.SYMTYPE, "../a/file")),
        ("./a/file", b"x"),
        ("b/hard", (tarfile.LNKTYPE, "./a/file")),
    ]
    folder = unpacked(write_tar(tmp_path / "ships.tar", members))
    assert contents(folder) == dict.fromkeys(["a/file", "b/soft", "b/hard"], b"x")
    assert not (folder / "b/soft").is_symlink()


@pytest.mark.parametrize("kind", [tarfile.CHRTYPE, tarfile.BLKTYPE, tarfile.FIFOTYPE])
def test_devices_and_pipes_are_refused(tmp_path, kind):
    assert "device or a pipe" in refusal(write_tar(tmp_path / "ships.tar", [("x", (kind, ""))]))


@pytest.mark.parametrize("names", [("a/b", "./a/b"), ("a/b", "a/b/c"), ("a/b/c", "a\\b")])
def test_two_members_of_one_name_are_refused(pack, names):
    assert "'a/b' more than once" in refusal(pack([(name, b"x") for name in names]))


def test_an_absurdly_deep_path_is_refused(pack):
    assert "too deep" in refusal(pack([("a/" * 2000 + "b", b"")]))


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_BYTES", 2**20, "limit of 1 MiB"),
        ("MAX_MEMBERS", 2, "limit of 2 files"),
        ("RATIO_FREE_BYTES", 0, "100 times its own size"),
    ],
)
def test_expansion_stops_at_each_limit(pack, monkeypatch, limit, value, message):
    monkeypatch.setattr(archives, limit, value)
    assert message in refusal(pack([(name, bytes(2**19)) for name in "abc"]))


def test_expansion_stops_before_the_disk_is_full(pack, monkeypatch):
    monkeypatch.setattr(placement, "SPARE_DISK_BYTES", 2**60)
    assert "seaglass gc" in refusal(pack(FILES.items()), SeaglassError)


def test_links_count_towards_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 2**20)
    members = [("a", bytes(2**19)), *((name, (tarfile.LNKTYPE, "a")) for name in "bc")]
    assert "limit of 1 MiB" in refusal(write_tar(tmp_path / "ships.tar", members))


def test_a_zip_that_understates_a_size_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "ships.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", bytes(2**22))
        archive.getinfo("a").file_size = 10
    assert "damaged" in refusal(tmp_path / "ships.zip")


@pytest.mark.parametrize("before", [[], [("large.jpg", bytes(2**23))]], ids=["first", "later"])
def test_a_huge_tar_header_is_not_read_into_memory(tmp_path, before):
    archive = write_tar(tmp_path / "ships.tar.gz", [*before, ("a" * 2**22, b"")])
    assert "header is too large" in refusal(archive)


@pytest.mark.parametrize("suffix", ["zip", "tar", "tar.gz", "tar.bz2", "tar.xz"])
@pytest.mark.parametrize("kept", [0, 0.1, 0.3])
def test_a_truncated_archive_is_refused(tmp_path, suffix, kept):
    write = write_zip if suffix == "zip" else write_tar
    archive = write(tmp_path / f"ships.{suffix}", FILES.items())
    os.truncate(archive, int(archive.stat().st_size * kept))
    assert "truncated" in refusal(archive)


def test_a_wrong_gzip_checksum_is_noticed(tmp_path):
    archive = write_tar(tmp_path / "ships.tar.gz", FILES.items())
    packed = archive.read_bytes()
    archive.write_bytes(packed[:-8] + bytes(4) + packed[-4:])
    assert "damaged" in refusal(archive)


def test_an_encrypted_zip_is_named_as_such(tmp_path):
    with zipfile.ZipFile(tmp_path / "ships.zip", "w") as archive:
        archive.writestr("a", b"x")
        archive.getinfo("a").flag_bits |= 1
    assert "encrypted" in refusal(tmp_path / "ships.zip")


def test_a_zip_method_with_unbounded_expansion_is_refused(tmp_path):
    assert "Deflate" in refusal(write_zip(tmp_path / "a.zip", FILES.items(), zipfile.ZIP_BZIP2))


def test_the_limit_on_a_header_is_none_on_a_file_or_on_all_headers(tmp_path, store):
    files = [("large.jpg", bytes(2**23)), *((f"{number}.txt", b"") for number in range(5000))]
    folder = archives.unpack(write_tar(tmp_path / "ships.tar", files), "ships.tar", store)
    assert (folder / "large.jpg").stat().st_size == 2**23
    assert len(list(folder.iterdir())) == len(files)
