"""Small scenes and camera files for the tests of cameras, plans and framing."""

import base64
import io
import json
import struct

import numpy as np
from PIL import Image

from splatrender.cameras import cameras_json
from splatrender.model.camera import Camera
from splatrender.model.pose import quaternion_from_matrix
from splatrender.model.scene import Clip, Motion, Scene
from splatrender.model.shot import Shot


def splats(points, radius=0.01, opacity=0.9, velocity=None, **fields):
    count = len(points)
    if velocity is not None:
        paths = np.zeros((count, 3, 3), "f4")
        paths[:, 0] = velocity
        motion = Motion(
            np.zeros(count, "f4"), np.full(count, np.inf, "f4"), paths, np.zeros((count, 4), "f4")
        )
        fields = {"motion": motion, "clip": Clip()} | fields
    return Scene(
        np.asarray(points, float).reshape(count, 3),
        np.ones((count, 3), "f4") * np.reshape(radius, (-1, 1)).astype("f4"),
        np.tile(np.float32([1, 0, 0, 0]), (count, 1)),
        np.ones(count, "f4") * np.float32(opacity),
        np.full((count, 3), 0.5, "f4"),
        **fields,
    )


def sphere(count=3000, seed=0):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def pixels(camera, points):
    """Where a perspective or orthographic camera draws points, all of which must be past its near plane."""
    local = (np.reshape(points, (-1, 3)) - camera.position) @ camera.world_from_camera
    assert (local[:, 2] > camera.near).all()
    depth = 1 if camera.projection == "orthographic" else local[:, 2:]
    return local[:, :2] / depth * camera.focal + camera.principal


def values(camera):
    """Everything that shapes a camera's picture, to compare exactly."""
    fields = vars(camera) | {"position": camera.position.tolist(), "name": ""}
    return fields | {"world_from_camera": camera.world_from_camera.tolist()}


def ring(degrees, target=(0, 0, 0), distance=4.0, height=1.0, size=(640, 480)):
    """Cameras around the Z axis, which is up."""
    return [
        Camera.look_at(
            np.add(target, (distance * np.sin(angle), -distance * np.cos(angle), height)),
            target,
            up=(0, 0, 1),
            size=size,
        )
        for angle in np.radians(degrees)
    ]


def inria(cameras):
    return [
        {
            "id": index,
            "img_name": f"photo {index:02d}",
            "width": camera.size[0],
            "height": camera.size[1],
            "position": camera.position.tolist(),
            "rotation": camera.world_from_camera.tolist(),
            "fx": camera.focal[0],
            "fy": camera.focal[1],
        }
        for index, camera in enumerate(cameras)
    ]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


# One camera in every format, worked by hand. It stands at (1, 2, 3) and looks along +X, with -Y up.
POSITION = [1, 2, 3]
AXES = [[0, 0, 1], [0, 1, 0], [-1, 0, 0]]
OPENGL = [[0, 0, -1, 1], [0, -1, 0, 2], [-1, 0, 0, 3], [0, 0, 0, 1]]
COLMAP_POSE = (0.5**0.5, 0, -(0.5**0.5), 0, 3, -2, -1)
TRACK = {
    "duration": 2,
    "frameRate": 10,
    "smoothness": 1,
    "loopMode": "repeat",
    "keyframes": {
        "times": [0, 5, 10],
        "values": {
            "position": [-1, -2, 3, -2, -2, 3, -4, -2, 3],
            "target": [-9, -2, 3] * 3,
            "fov": [90, 90, 60],
        },
    },
}


def gltf(seconds, values, path="translation", interpolation="LINEAR", **lens):
    """The camera above, with one animated property."""
    times, values = np.float32(seconds), np.float32(values).reshape(len(values), -1)
    pointer = {"KHR_animation_pointer": {"pointer": path}}
    return {
        "asset": {"version": "2.0"},
        "nodes": [{"camera": 0, "translation": POSITION, "rotation": [0.5**0.5, 0, -(0.5**0.5), 0]}],
        "cameras": [{"type": "perspective", "perspective": {"yfov": np.pi / 2, "aspectRatio": 1} | lens}],
        "animations": [
            {
                "channels": [
                    {
                        "sampler": 0,
                        "target": {"extensions": pointer} if "/" in path else {"node": 0, "path": path},
                    }
                ],
                "samplers": [{"input": 0, "output": 1, "interpolation": interpolation}],
            }
        ],
        "accessors": [
            {"bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": len(rows), "type": kind}
            for offset, rows, kind in [
                (0, times, "SCALAR"),
                (times.nbytes, values, {1: "SCALAR", 3: "VEC3", 4: "VEC4"}[values.shape[1]]),
            ]
        ],
        "bufferViews": [{"buffer": 0, "byteLength": times.nbytes + values.nbytes}],
        "buffers": [{"uri": "data:;base64," + base64.b64encode(times.tobytes() + values.tobytes()).decode()}],
    }


EXAMPLES = {
    "inria": {
        "cameras.json": [
            {
                "img_name": "a b",
                "width": 64,
                "height": 48,
                "position": POSITION,
                "rotation": AXES,
                "fx": 32,
                "fy": 32,
            }
        ]
    },
    "saved": {
        "saved.json": cameras_json(
            [Shot(Camera(POSITION, AXES, (64, 48), (32, 32), (32, 24), radial=(0.1,)))], fps=24
        )
    },
    "colmap text": {
        "images.txt": f"# images\n7 {' '.join(map(str, COLMAP_POSE))} 3 a b.jpg\n1.5 2.5 -1 3 4 17\n",
        "cameras.txt": "# cameras\n3 SIMPLE_RADIAL 64 48 32 32 24 0.1\n",
    },
    "colmap binary": {
        "images.bin": struct.pack("<QI7dI", 1, 7, *COLMAP_POSE, 3)
        + b"a b.jpg\0"
        + struct.pack("<Q3d", 1, 0, 0, 0),
        "cameras.bin": struct.pack("<QIiQQ4d", 1, 3, 2, 64, 48, 32, 32, 24, 0.1),
    },
    "nerfstudio": {
        "transforms.json": {
            **{
                "w": 64,
                "h": 48,
                "fl_x": 32,
                "fl_y": 32,
                "cx": 32,
                "cy": 24,
                "k1": 0.1,
                "camera_model": "OPENCV",
            },
            "applied_transform": [[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0]],
            "frames": [{"file_path": "images/a b.jpg", "transform_matrix": OPENGL}],
        }
    },
    "blender": {
        "transforms_train.json": {
            "camera_angle_x": np.pi / 2,
            "frames": [{"file_path": "./train/r_0", "time": 0.25, "transform_matrix": OPENGL}],
        }
    },
    "camera path": {
        "camera_path.json": {
            **{
                "render_width": 48,
                "render_height": 48,
                "seconds": 0.5,
                "fps": 24,
                "camera_type": "perspective",
            },
            "camera_path": [{"camera_to_world": np.ravel(OPENGL).tolist(), "fov": 90, "render_time": 0.25}],
        }
    },
    "supersplat 1": {
        "settings.json": {
            "camera": {"position": [-1, -2, 3], "target": [-9, -2, 3], "fov": 90},
            "animTracks": [],
        }
    },
    "supersplat 2": {"settings.json": {"version": 2, "cameras": [], "animTracks": [TRACK]}},
    "gltf": {"camera.gltf": gltf([0, 0.1], [POSITION, (2, 2, 3)])},
    "chan": {"camera.chan": "1\t1 2 3\t0 -90 180\t58.715507\n3\t2 2 3\t0 -80 180\t50\n"},
    "shot": {
        "shot.json": {
            **{"splatrender": "shot", "version": 1, "up": "-y", "size": [48, 48], "fps": 4, "loop": False},
            "keys": [
                {"at": 0, "eye": POSITION, "target": [9, 2, 3], "fov": 90, "time": 0.5, "aperture": 0.1},
                {"eye": [1, 2, 4], "target": [9, 2, 3], "roll": 5, "focus": 2},
                {"at": 1, "eye": [1, 3, 4], "target": [0, 0, 0]},
                {"at": 2, "eye": [0, 3, 4], "target": [0, 0, 0], "cut": True},
            ],
        }
    },
    "llff": {"poses_bounds.npy": npy([[0, 0, -1, 1, 48, 1, 0, 0, 2, 64, 0, -1, 0, 3, 32, 0.5, 9.0]])},
}


def example(name, folder):
    """Write one of the examples, and return its main file."""
    return [write(folder / file, content) for file, content in EXAMPLES[name].items()][0]  # noqa: RUF015


def box(count, half_sizes, seed=0):
    """Points on the six faces of a box."""
    random = np.random.default_rng(seed)
    points = random.uniform(-1, 1, (count, 3))
    areas = 1 / np.array(half_sizes)
    points[np.arange(count), random.choice(3, count, p=areas / areas.sum())] = random.choice([-1, 1], count)
    return points * half_sizes


def room():
    """Eight by six, three high, with a table and a cupboard. The floor is at y = 1.5."""
    table, cupboard = box(2000, (0.8, 0.4, 0.5)) + (0.5, 1.1, 0), box(1500, (0.3, 1, 0.8)) + (-3.6, 0.5, 1)  # noqa: RUF005
    return splats(np.vstack([box(15_000, (4, 1.5, 3)), table, cupboard]), 0.06)


def landscape():
    """A ball of radius 1 on ground that runs to the horizon, with a hedge around it 6 units away."""
    random = np.random.default_rng(0)
    reach = np.concatenate([np.exp(random.uniform(0, 4, 12_000)), random.uniform(6, 8, 5000)])
    heights = np.concatenate([np.ones(12_000), random.uniform(-3, 1, 5000)])
    angles = random.uniform(0, 2 * np.pi, len(reach))
    around = np.stack([reach * np.cos(angles), heights, reach * np.sin(angles)], axis=1)
    return splats(np.vstack([sphere(12_000), around]), np.concatenate([np.full(12_000, 0.025), reach / 35]))


def photograph(path, size=(8, 6), colour=(0, 0, 0)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGBA" if len(colour) == 4 else "RGB", size, colour).save(path)
    return path


def colmap_text(folder, cameras, points=()):
    """A COLMAP model of named pinhole cameras."""
    lenses, images = [], []
    for number, camera in enumerate(cameras):
        turn = camera.world_from_camera.T
        pose = (*quaternion_from_matrix(turn), *(-turn @ camera.position))
        lenses.append((number, "PINHOLE", *camera.size, *camera.focal, *camera.principal))
        images.append((number, *pose, number, f"{camera.name}\n"))
    for name, rows in {
        "cameras": lenses,
        "images": images,
        "points3D": [(1, *xyz) for xyz in points],
    }.items():
        write(folder / f"{name}.txt", "".join(" ".join(map(str, row)) + "\n" for row in rows))
    return folder
