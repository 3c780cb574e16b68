"""Student's t distribution. SciPy is imported on first use: reading a manifest needs none."""


def below(t: float, df: float) -> float:
    from scipy.special import stdtr

    return float(stdtr(df, t))


def quantile(share: float, df: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(df, share))
