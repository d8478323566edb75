"""One picture, stored in every way that cameras, phones and editors store it."""

import io
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageCms, PngImagePlugin

pillow_heif.register_heif_opener()

COLOURS = np.array([[(200, 30, 40), (30, 180, 60), (40, 60, 210)], [(215, 215, 215), (5, 5, 5), (128, 128, 128)]])
CHART = COLOURS.astype(np.uint8).repeat(32, axis=0).repeat(32, axis=1)
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
SECRET = b"Rue Secrete 12"

# Published matrices, so that the code's own derivation from chromaticities is checked.
SRGB_TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
SRGB_TO_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
P3_TO_XYZ_D50 = np.array([[0.51512, 0.29198, 0.1571], [0.2412, 0.69225, 0.06657], [-0.00105, 0.04189, 0.78407]])


def linear(picture):
    return np.where(picture <= 10, picture / 255 / 12.92, ((picture / 255 + 0.055) / 1.055) ** 2.4)


def in_p3(picture):
    light = linear(picture) @ SRGB_TO_P3.T
    return np.rint(255 * np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)).astype("u1")


def in_hdr(picture, transfer):
    """16-bit BT.2020 with white at 203 nits, as PQ (16) or HLG (18)."""
    nits = 203 * linear(picture) @ SRGB_TO_2020.T
    if transfer == 16:
        power = (nits / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        scene = nits / 1000 * np.maximum(nits @ (0.2627, 0.678, 0.0593) / 1000, 1e-9)[..., None] ** (-1 / 6)
        bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
    return np.rint(65535 * signal).astype(np.uint16)


def _fixed(values):
    return np.rint(np.multiply(values, 65536)).astype(">i4").tobytes()


def _profile(kind, spaces, tags):
    table, data = b"", b""
    for name, content in tags.items():
        table += name + struct.pack(">II", 132 + 12 * len(tags) + len(data), len(content))
        data += content + bytes(-len(content) % 4)
    header = struct.pack(">I4xI4s8s12x4s28x", 132 + len(table + data), 0x02100000, kind, spaces, b"acsp")
    return (header + _fixed([0.9642, 1, 0.8249])).ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + data


def _p3_profile():
    curve = b"curv" + struct.pack(">4xI", 256) + np.rint(65535 * linear(np.arange(256))).astype(">u2").tobytes()
    ends = {
        c + b"XYZ": b"XYZ \0\0\0\0" + _fixed(xyz) for c, xyz in zip((b"r", b"g", b"b"), P3_TO_XYZ_D50.T, strict=True)
    }
    return _profile(b"mntr", b"RGB XYZ ", ends | dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), curve))


def _press_profile():
    """Of a press whose inks are the opposites of Display P3's lights. Its black ink is not used."""
    corners = (1 - np.indices((2, 2, 2, 2)).reshape(4, -1).T[:, :3]) @ P3_TO_XYZ_D50.T
    curves = np.tile(65535 * (1 - linear(np.arange(255, -1, -1))), 4)
    tables = np.rint(np.r_[curves, 32768 * corners.clip(0).ravel(), [0, 65535] * 3]).astype(">u2").tobytes()
    table = b"mft2" + struct.pack(">4xBBBx", 4, 3, 2) + _fixed(np.eye(3)) + struct.pack(">HH", 256, 2) + tables
    return _profile(b"prtr", b"CMYKXYZ ", {b"A2B0": table})


P3, PRESS = _p3_profile(), _press_profile()
STORED = {
    1: lambda picture: picture,
    2: lambda picture: picture[:, ::-1],
    3: lambda picture: picture[::-1, ::-1],
    4: lambda picture: picture[::-1],
    5: lambda picture: picture.swapaxes(0, 1),
    6: np.rot90,
    7: lambda picture: picture[::-1, ::-1].swapaxes(0, 1),
    8: lambda picture: np.rot90(picture, -1),
}
"""By EXIF orientation, what a camera stores of an upright picture."""


def exif(orientation=1):
    tags = Image.Exif()
    tags[0x0112], tags[0x010E] = orientation, SECRET.decode()
    tags[0x8825] = {1: "N", 2: (48.0, 51.0, 24.0), 28: SECRET}
    return tags.tobytes()


def saved(picture, kind, *, mode=None, orientation=1, **options):
    """With a place in every kind of note that the format has."""
    stored = np.ascontiguousarray(STORED[orientation](picture))
    image = Image.fromarray(stored)
    if mode == "P":
        image = image.quantize(method=Image.Quantize.FASTOCTREE if image.mode == "RGBA" else None)
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Location", SECRET.decode())
    options = {"quality": 95, "subsampling": "4:4:4", "chroma": 444, "speed": 10} | options
    options |= {"exif": exif(orientation), "xmp": b"<x:xmpmeta>%s</x:xmpmeta>" % SECRET, "comment": SECRET}
    if kind == "HEIF":
        options["enc_params"] = {"preset": "ultrafast"}
    if kind == "TIFF":
        del options["quality"]
    file = io.BytesIO()
    image.convert(mode or image.mode).save(file, kind, pnginfo=notes, **options)
    return file.getvalue()


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def with_chunk(png, kind, data, at=33):
    return png[:at] + png_chunk(kind, data) + png[at:]


def with_segment(jpeg, kind, data):
    return jpeg[:2] + struct.pack(">BBH", 0xFF, kind, len(data) + 2) + data + jpeg[2:]


def with_nclx(avif, primaries, transfer):
    at = avif.index(b"colrnclx") + 8
    return avif[:at] + struct.pack(">HH", primaries, transfer) + avif[at + 4 :]


def deep_png(picture):
    if picture.dtype == np.uint8:
        picture = picture * np.uint16(257)
    return cv2.imencode(".png", picture[..., [2, 1, 0, 3][: picture.shape[2]]] if picture.ndim == 3 else picture)[
        1
    ].tobytes()


def deep_heic(picture, **options):
    file = io.BytesIO()
    heif = pillow_heif.from_bytes("RGB;16", picture.shape[1::-1], picture.tobytes())
    heif.save(file, quality=95, chroma=444, enc_params={"preset": "ultrafast"}, **options)
    return file.getvalue()


def ycck(picture):
    """As Photoshop stores CMYK: inverted, and then coded as if it were colour."""
    luma_and_chroma = cv2.cvtColor(255 - picture, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]]
    jpeg = bytearray(saved(luma_and_chroma, "JPEG", mode="CMYK"))
    jpeg[jpeg.index(b"Adobe") + 11] = 2
    return bytes(jpeg)


def phone_jpeg(picture):
    """With IPTC, a thumbnail, a second picture and a motion photo's video."""
    other = Image.fromarray(255 - picture)
    jpeg = saved(in_p3(picture), "MPO", orientation=6, icc_profile=P3, save_all=True, append_images=[other])
    jpeg = with_segment(jpeg, 0xED, b"Photoshop 3.0\x008BIM\4\4\0\0\0\0\0\x13\x1c\2\x5a\0\x0e" + SECRET + b"\0")
    return with_segment(jpeg, 0xE0, b"JFXX\0\x10" + saved(picture[::8, ::8], "JPEG")) + MOTION


MOTION = b"\0\0\0\x10ftypmp42\0\0\0\0\0\0\0\x1amdat\xff\xd9\xff\xda" + SECRET
NCLX_P3 = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6, "full_range_flag": 1}

KINDS = {
    **{f"turned {n}.jpg": lambda p, n=n: saved(p, "JPEG", orientation=n) for n in range(1, 9)},
    **{f"turned {n}.heic": lambda p, n=n: saved(p, "HEIF", orientation=n) for n in (2, 3, 6, 7)},
    **{f"turned {n}.avif": lambda p, n=n: saved(p, "AVIF", orientation=n) for n in (1, 5, 8)},
    **{f"turned.{kind.lower()}": lambda p, k=kind: saved(p, k, orientation=6) for kind in ("PNG", "TIFF")},
    "turned.webp": lambda p: saved(p, "WEBP", orientation=6),
    "late exif.png": lambda p: with_chunk(deep_png(np.rot90(p)), b"eXIf", exif(6)[6:], at=-12),
    "broken exif.jpg": lambda p: saved(p, "JPEG").replace(b"Exif\0\0MM", b"Exif\0\0??"),
    "progressive.jpg": lambda p: saved(p, "JPEG", progressive=True, restart_marker_blocks=3),
    "adobe cmyk.jpg": lambda p: saved(p, "JPEG", mode="CMYK"),
    "adobe ycck.jpg": ycck,
    "cmyk with a profile.jpg": lambda p: saved(in_p3(p), "JPEG", mode="CMYK", icc_profile=PRESS),
    "cmyk.tiff": lambda p: saved(p, "TIFF", mode="CMYK"),
    **{
        f"p3 profile.{kind.lower()}": lambda p, k=kind: saved(in_p3(p), k, icc_profile=P3)
        for kind in ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF")
    },
    "p3 nclx.heic": lambda p: saved(in_p3(p), "HEIF", **NCLX_P3),
    "p3 nclx.avif": lambda p: with_nclx(saved(in_p3(p), "AVIF"), 12, 13),
    "p3 cicp.png": lambda p: with_chunk(saved(in_p3(p), "PNG", icc_profile=SRGB), b"cICP", bytes([12, 13, 0, 1])),
    "pq cicp.png": lambda p: with_chunk(deep_png(in_hdr(p, 16)), b"cICP", bytes([9, 16, 0, 1])),
    "hlg.heic": lambda p: deep_heic(in_hdr(p, 18), **NCLX_P3 | {"color_primaries": 9, "transfer_characteristics": 18}),
    "10 bits.heic": lambda p: deep_heic(p * np.uint16(257)),
    "tiles and thumbnail.heic": lambda p: saved(p, "HEIF", orientation=6, tile_size=64, thumbnails=[32]),
    "motion.heic": lambda p: saved(p, "HEIF") + struct.pack(">I4s", len(MOTION) + 8, b"mpvd") + MOTION,
    "phone.jpg": phone_jpeg,
    "16 bits.png": deep_png,
    "palette.png": lambda p: saved(p, "PNG", mode="P"),
    "opaque alpha.png": lambda p: saved(p, "PNG", mode="RGBA"),
    "lossless.webp": lambda p: saved(p, "WEBP", lossless=True),
    "a.gif": lambda p: saved(p, "GIF", mode="P"),
    "animated.avif": lambda p: saved(p, "AVIF", save_all=True, append_images=[Image.fromarray(255 - p)]),
    "a.bmp": lambda p: saved(p, "BMP"),
    "heic named.jpg": lambda p: saved(p, "HEIF"),
    "png named.mp4": lambda p: saved(p, "PNG"),
    "no extension": lambda p: saved(p, "JPEG"),
    "e\N{COMBINING ACUTE ACCENT}té 100% (1).JPG": lambda p: saved(p, "JPEG"),
}
"""By file name, what makes the file's bytes from an opaque picture."""
