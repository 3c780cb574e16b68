from sedcore.training.weak_only import WeakOnly


class Own(WeakOnly):
    pass
