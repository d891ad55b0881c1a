"""The accuracies that paper 1 prints, in percent, for comparison."""

TASKS = {"eset": "the E-set", "hindi": "Hindi broadcast news", "timit": "full TIMIT"}
RECONSTRUCTIONS = ("sr_nn", "sr_p", "l1", "hmm_imk")

# Each row is a system, and its figures on the tasks in the order above.
TABLES: dict[tuple[str, str], dict[str, tuple[float | None, ...]]] = {
    ("Table I: what is clustered and what is coded", "clean"): {
        "pca_mfcc": (85.47, 45.37, 61.27),
        "pca_raw": (75.19, 37.51, 55.91),
        "pca": (98.13, 65.07, 70.81),
    },
    ("Tables II and III: features and classifiers", "clean"): {
        "mfcc": (87.95, 48.87, 64.5),
        "plp": (None, None, 68.47),
        "hmm_imk": (95.93, 59.32, None),
        "sr_nn": (97.58, 64.03, 70.74),
        "l1": (None, None, 69.38),
        "sr_p": (97.38, 61.08, 69.83),
        "gad": (86.14, 52.03, 62.31),
        "ksvd": (96.53, 63.45, 68.15),
        "pca": (98.13, 65.07, 70.81),
        "mod": (97.47, 64.79, 70.13),
    },
    ("Table IV: babble at 0 dB", "babble"): {
        "mfcc": (27.37, 16.12, 19.94),
        "sr_nn": (30.28, 18.76, 21.47),
        "pca": (32.17, 19.87, 22.94),
    },
}
