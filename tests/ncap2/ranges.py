"""Every special function and distribution against scipy, over the ranges that ncap2 accepts.

`write` makes in.nc and s.nco, and `check` compares out.nc.
"""

import os

import netCDF4
import numpy as np
from scipy import special as sp
from scipy import stats

N = int(os.environ.get("NCOPS_SAMPLES", "300"))
random = np.random.default_rng(1)
np.seterr(all="ignore")


def sizes(low, high):
    """Half spread over the exponents, and half of everyday size."""
    exponents = random.uniform(low, high, N)
    everyday = random.uniform(max(low, -1), min(high, 1.7), N)
    return 10 ** np.where(random.random(N) < 0.5, exponents, everyday)


def signed(low, high):
    return sizes(low, high) * random.choice([-1, 1], N)


def whole(high):
    return np.floor(sizes(-1, high))


def chance():
    small = sizes(-200, 0)
    return np.where((random.random(N) < 0.8) | (small < 1e-15), small, 1 - small)


def swing(n, x):
    """The height of a Bessel function's waves, against which an error near a zero is judged."""
    return np.where(abs(x) > abs(n), abs(x) ** -0.5, 0)


def airy_case(index, scaled):
    x = signed(-20, 4)
    value = np.where(scaled & (x > 0), sp.airye(x)[index], sp.airy(x)[index])
    return [x], value, 0.1 * (x < 0)


def special_cases():
    """The name, the arguments, the values and the size below which an error counts as absolute."""
    x, wide, k = signed(-30, 6), signed(-300, 300), random.uniform(-1, 1, N)
    r, a, b = abs(x), sizes(-4, 6), sizes(-4, 6)
    near = abs(a + np.sqrt(a) * signed(-3, 1.5))
    near = np.where(random.random(N) < 0.7, near, abs(wide))
    l, n, nu = whole(3.9), whole(4) * random.choice([-1, 1], N), sizes(-5, 4)
    yield "gamma", [x], sp.gamma(x), 0
    yield "lngamma", [x], sp.gammaln(x), 1e-6
    yield "fact", [l], sp.factorial(l), 0
    yield "lnfact", [l], sp.gammaln(l + 1), 0
    yield "beta", [a, b], sp.beta(a, b), 0
    yield "lnbeta", [a, b], sp.betaln(a, b), 1
    yield "gamma_inc_P", [a, near], sp.gammainc(a, near), 0
    yield "gamma_inc_Q", [a, near], sp.gammaincc(a, near), 0
    yield "psi", [x], sp.psi(x), 1e-3
    yield "psi_int", [l + 1], sp.psi(l + 1), 0
    for name, function in {
        "erf": sp.erf,
        "erfc": sp.erfc,
        "erf_Q": stats.norm.sf,
        "erf_Z": stats.norm.pdf,
        "exp": np.exp,
        "expm1": np.expm1,
        "exprel": sp.exprel,
        "log": np.log,
        "log_abs": lambda x: np.log(abs(x)),
        "log_1plusx": np.log1p,
    }.items():
        yield name, [wide], function(wide), 0
    for index, name in enumerate(["Ai", "Ai_deriv", "Bi", "Bi_deriv"]):
        yield f"airy_{name}", *airy_case(index, False)
        yield f"airy_{name}_scaled", *airy_case(index, True)
    for name, function in {
        "J{}": sp.jv,
        "Y{}": sp.yv,
        "I{}": sp.iv,
        "I{}_scaled": sp.ive,
        "K{}": sp.kv,
        "K{}_scaled": sp.kve,
    }.items():
        waves = name[0] in "JY"
        real = nu * np.sign(x) if waves else nu
        for suffix, order, at in [("0", 0, x), ("1", 1, x), ("n", n, x), ("nu", real, r)]:
            arguments = [order, at] if suffix[0] == "n" else [at]
            yield "bessel_" + name.format(suffix), arguments, function(order, at), waves * swing(order, at)
    for name, function in {"j": sp.spherical_jn, "y": sp.spherical_yn}.items():
        for suffix, order in [("0", 0), ("1", 1), ("2", 2), ("l", l.astype(int))]:
            at = x if name == "j" and suffix != "l" else r
            arguments = [l, at] if suffix == "l" else [at]
            yield f"bessel_{name}{suffix}", arguments, function(order, at), swing(order, at) ** 2
    for order in (1, 2, 3):
        yield f"legendre_P{order}", [x], sp.eval_legendre(order, x), 1e-6
    yield "legendre_Pl", [l, k], sp.eval_legendre(l.astype(int), k), 1e-3
    k = np.where(random.random(N) < 0.7, k, 1 - sizes(-15, 0))
    yield "ellint_Kcomp", [k], sp.ellipkm1((1 - k) * (1 + k)), 0
    yield "ellint_Ecomp", [k], sp.ellipe(k * k), 0
    yield "ellint_F", [x, k], sp.ellipkinc(x, k * k), 0
    yield "ellint_E", [x, k], sp.ellipeinc(x, k * k), 0
    for name, count in {"C": 2, "D": 3, "F": 3, "J": 4}.items():
        arguments = [sizes(-20, 20) for _ in range(count)]
        yield f"ellint_R{name}", arguments, getattr(sp, f"ellipr{name.lower()}")(*arguments), 0


def distribution_cases():
    a, b, c = sizes(-0.3, 2), sizes(-6, 6), signed(-3, 2)
    shape = sizes(-4, 6)
    lesser = np.clip(sizes(-4, 4), shape / 1.9e6, shape * 1.9e6)
    freedom, fewer = sizes(0, 6.3), sizes(0, 4.3)
    for name, parameters, law in [
        ("beta", [lesser, shape], stats.beta(lesser, shape)),
        ("cauchy", [b], stats.cauchy(0, b)),
        ("chisq", [freedom], stats.chi2(freedom)),
        ("exponential", [b], stats.expon(0, b)),
        ("fdist", [fewer, freedom], stats.f(fewer, freedom)),
        ("flat", [c, c + a], stats.uniform(c, c + a - c)),
        ("gamma", [shape, b], stats.gamma(shape, 0, b)),
        ("gaussian", [b], stats.norm(0, b)),
        ("gumbel1", [a, b], stats.gumbel_r(np.log(b) / a, 1 / a)),
        ("gumbel2", [a, b], stats.invweibull(a, 0, b ** (1 / a))),
        ("laplace", [b], stats.laplace(0, b)),
        ("logistic", [b], stats.logistic(0, b)),
        ("lognormal", [c, a / 10], stats.lognorm(a / 10, 0, np.exp(c))),
        ("pareto", [a, b], stats.pareto(a, 0, b)),
        ("rayleigh", [b], stats.rayleigh(0, b)),
        ("tdist", [freedom], stats.t(freedom)),
        ("ugaussian", [], stats.norm()),
        ("weibull", [b, a], stats.weibull_min(a, 0, b)),
    ]:
        # Further out, scipy fails or heavy tails pass the greatest variate that is accepted.
        p = np.maximum(chance(), 1e-14) if name in ("beta", "fdist", "tdist") else chance()
        low, high = law.ppf(p), law.isf(p)
        if name == "fdist":
            high = 1 / stats.f(freedom, fewer).ppf(p)
        x = np.choose(random.integers(3, size=N), [low, high, signed(-10, 10)])
        x = np.where((abs(x) < 1e45) & (abs(x) > 1e-250), x, 1)
        if name in ("flat", "pareto"):
            # scipy loses digits next to their ends.
            x = law.ppf(random.uniform(1e-6, 1 - 1e-6, N)) * random.choice([1, 1, -3, 7], N)
        # Some cross 0 away from their median, where no relative error means much.
        floor = 1e-4 * (name in ("flat", "gumbel1"))
        yield f"cdf_{name}_P", [x, *parameters], law.cdf(x), 0
        yield f"cdf_{name}_Q", [x, *parameters], law.sf(x), 0
        yield f"cdf_{name}_Pinv", [p, *parameters], low, floor
        yield f"cdf_{name}_Qinv", [p, *parameters], high, floor
        yield f"ran_{name}_pdf", [x, *parameters], np.nan_to_num(law.pdf(x)), 0


CASES = [("sf_" + name, *rest) for name, *rest in special_cases()] + list(distribution_cases())


def write():
    with netCDF4.Dataset("in.nc", "w", format="NETCDF3_CLASSIC") as file, open("s.nco", "w") as script:
        file.createDimension("n", N)
        file.createDimension("argument", sum(len(case[1]) for case in CASES))
        rows = []
        for name, arguments, _, _ in CASES:
            slabs = ",".join(f"x({len(rows) + index},:)" for index in range(len(arguments)))
            script.write(f"{name}=gsl_{name}({slabs});\n")
            rows += arguments
        file.createVariable("x", "f8", ("argument", "n"))[:] = rows


def misses():
    with netCDF4.Dataset("out.nc") as file:
        for name, arguments, want, floor in CASES:
            got = file[name][:].filled(np.nan)
            if name.startswith("sf_"):
                want = np.where(np.isfinite(want), want, np.nan)
            agree = (got == want) | (abs(got - want) <= 1e-7 * np.maximum(abs(want), floor) + 1e-280)
            # The libraries give up on results a little before those overflow.
            agree |= ~(abs(got) < 1e280) & ~(abs(want) < 1e280)
            for at in np.flatnonzero(~agree):
                yield name, [float(argument[at]) for argument in arguments], float(got[at]), float(want[at])


def check():
    wrong = list(misses())
    assert not wrong, wrong[:20]
