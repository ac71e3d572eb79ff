"""The ament_python package, which pip installs as well."""

from glob import glob

from setuptools import find_packages, setup

NAME = "face_landmarks_ros"

setup(
    name=NAME,
    version="0.3.0",
    description="68 facial landmarks, with confidence and head pose, from a robot's camera",
    license="Apache-2.0",
    python_requires=">=3.12",  # ROS 2 Jazzy's
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", "models/*", "ros/inputs/*.xml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.xml")),
        (f"share/{NAME}/config", glob("config/*.*")),
        (f"share/{NAME}/config/recipes", glob("config/recipes/*.yaml")),
    ],
    install_requires=[
        "av>=14",
        "numpy>=1.21",
        "onnxruntime>=1.17",
        # That release is reported to crash a Raspberry Pi 4.
        "onnxruntime!=1.21.0; platform_machine == 'aarch64'",
        "opencv-python>=4.5.4",
        "pillow>=10.2",
        "tqdm",
    ],
    extras_require={
        "train": [
            "filelock",
            "huggingface-hub",
            "matplotlib>=3.6",
            "onnx",
            "onnxscript",
            "pyyaml",
            "safetensors",
            "scikit-image",
            "scikit-learn",
            "scipy",
            "torch>=2.9",
        ],
        "bags": ["rosbags>=0.11"],
        "heic": ["pillow-heif"],
        "plot": ["matplotlib>=3.6"],
        "benchmark": ["matplotlib>=3.6", "mediapipe==0.10.21", "dlib-bin", "scikit-image"],
        "test": ["hypothesis", "pytest", "pyyaml", "rosbags>=0.11", "scikit-image"],
    },
    entry_points={
        "console_scripts": [
            f"face-landmarks = {NAME}.cli.main:main",
            f"landmarks_node = {NAME}.ros.programs:landmarks_node",
            f"replay_node = {NAME}.ros.programs:replay_node",
            f"expression_example = {NAME}.ros.programs:expression_example",
            f"attention_example = {NAME}.ros.programs:attention_example",
            f"identity_example = {NAME}.ros.programs:identity_example",
        ]
    },
    zip_safe=False,
)
