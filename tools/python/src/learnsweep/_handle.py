"""An HDF5 handle that shares nothing with the others of its process.

HDF5 serves all handles of one file from the same buffers, so that a new one shows stale values for
as long as an older one lives. A file that Python opens for it counts as another file.
"""

import atexit
import io
import os
import uuid
import weakref
from typing import Any

import h5netcdf
import h5py

#: The group that holds the values of the virtual datasets.
PACKED = "learnsweep_packed"
_lasting: "weakref.WeakValueDictionary[int, h5py.File]" = weakref.WeakValueDictionary()


@atexit.register
def _close_all() -> None:
    """HDF5 would close them itself after Python has ended, and crash."""
    for file in list(_lasting.values()):
        file.close()


def read_into(descriptor: int, buffer: Any, offset: int) -> int:
    """Returns the number of bytes, which falls short only at the end of the file."""
    view = memoryview(buffer).cast("B")
    done = 0
    while done < len(view) and (count := os.preadv(descriptor, [view[done:]], offset + done)):
        done += count
    return done


class _Reader(io.FileIO):
    """It keeps its own position, since forked processes share the system's."""

    def __init__(self, path: str):
        super().__init__(path)
        self._position = 0

    def __del__(self) -> None:
        """HDF5 lets go of it when its file is closed."""
        self.close()

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        if whence != os.SEEK_SET:
            offset += self._position if whence == os.SEEK_CUR else os.fstat(self.fileno()).st_size
        self._position = offset
        return offset

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any, /) -> int:
        view = memoryview(buffer).cast("B")
        done = read_into(self.fileno(), view, self._position)
        view[done:] = bytes(len(view) - done)  # HDF5 expects that, and checks the length itself
        self._position += done
        return done


def open_hdf5(path: str | os.PathLike[str]) -> h5py.File:
    """It takes no lock, and so neither waits for another handle nor blocks one."""
    return h5py.File(_Reader(os.fspath(path)), "r")


def open_netcdf(path: str, by_name: bool) -> h5netcdf.File:
    """`by_name` gives an ordinary handle, which alone can follow a link to another file.

    The result also has its `hdf5` file, its `descriptor`, and a name for this `opening`.
    """
    source = path if by_name else _Reader(path)
    # The phony dimensions are for datasets that users have added.
    file = h5netcdf.File(source, "r", decode_vlen_strings=True, phony_dims="access")
    hdf5 = file.hdf5 = file._h5file
    file.descriptor = hdf5.id.get_vfd_handle() if isinstance(source, str) else source.fileno()
    file.opening = uuid.uuid4().hex
    _lasting[id(hdf5)] = hdf5
    # h5netcdf opens a dataset anew at each use, which is slow for a virtual one unless it is open.
    file.kept_open = [hdf5.get(name) for name in hdf5.get(PACKED, ())]
    return file


def reaches_other_files(file: h5py.File) -> bool:
    """Whether users have added an external link or a virtual dataset to its root."""
    own = {*file.get(PACKED, ())}
    for listing in ("keys", "quantities"):
        own.update(str(file.attrs.get(listing, "")).split())
    return any(
        isinstance(file.get(name, getlink=True), h5py.ExternalLink)
        or getattr(file.get(name), "is_virtual", False)
        for name in file
        if name not in own
    )
