"""Inputs on nginx, moto and pydap, which each test starts on loopback."""

import base64
import json
import os
import pty
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import h5py
import netCDF4
import numpy as np
from common import ENVIRONMENT, attempt, main, peer, refused, run
from samples import OPERATORS, RANKS, agree, chunked, contents, kerchunked, model

sys.path.append(str(Path(__file__).parents[2] / "benches"))
import servers
from servers import HOST, Proxy, answer

for environment in (ENVIRONMENT, os.environ):
    clean = servers.isolated(dict(environment), Path.cwd())
    environment.clear()
    environment.update(clean)
ENVIRONMENT["NCOPS_TIMEOUT"] = "20"
ROOT = Path("www")
MEAN = "ncwa -O -w gw -a lat,lon -d lat,-40.,0. -d lon,0.,80. -v tas @ out.nc"


def publish(data, sides):
    ROOT.mkdir(exist_ok=True)
    data.to_netcdf(ROOT / "4.nc", unlimited_dims=["time"], encoding=chunked(data, sides, "chunksizes", zlib=True))
    data.to_netcdf(ROOT / "3.nc", unlimited_dims=["time"], format="NETCDF3_64BIT")
    data.to_zarr(ROOT / "2.zarr", zarr_format=2, encoding=chunked(data, sides))
    data.to_zarr(ROOT / "a store", encoding=chunked(data, sides, shards=tuple(2 * side for side in sides)))


def http():
    data = model()
    publish(data, (10, 5, 16))
    shutil.make_archive("www/2", "zip", "www/2.zarr")
    named = data.assign(name=("lat", list("abcdefghijkl")))
    named.to_netcdf("www/h5.nc", engine="h5netcdf", unlimited_dims=["time"])
    with h5py.File("www/latest.h5", "w", libver="latest") as file:
        file.create_dataset("v", data=data.tas.values[1:5], chunks=(1, 5, 16), compression="gzip")
    data.to_zarr("www/loose.zarr", consolidated=False)
    with servers.nginx(ROOT, "location /whole/ { max_ranges 0; rewrite ^/whole(.*) $1 break; }") as port:
        proxy = Proxy(port)
        url = proxy.url
        refs = json.dumps(kerchunked("www/4.nc"))
        Path("www/local.json").write_text(refs)
        Path("www/4.json").write_text(refs.replace("www/4.nc", f"{url}/4.nc"))
        for command in OPERATORS:
            agree(command, "www/4.nc", f"{url}/4.nc", f"{url}/2.zarr")
        others = ["3.nc", "4.nc#mode=bytes", "2.zip", "4.json", "a store", "a%20store/#mode=zarr,s3", "whole/a store"]
        for command in OPERATORS[:2]:
            agree(command, "www/4.nc", "www/4.json", *(f"'{url}/{name}'" for name in others))
        agree(OPERATORS[1], "www/4.nc", f"{url}/4.nc", f"{url}/2.zarr", launcher=RANKS)
        for name in ("h5.nc", "latest.h5"):
            agree("ncks -O @ out.nc", f"www/{name}", f"{url}/{name}")
        agree("ncra -O -p @ 3.nc 4.nc --as-stored out.nc", "www", url)
        agree("ncwa -O -a lat -w @/4.nc:gw @/3.nc out.nc", "www", url)
        agree("echo 'ncra -O @/4.nc a.nc; ncks -O -v tas a.nc out.nc' > script; ncrun script", "www", url)
        refused(f"ncks {url}/local.json", "on this machine")
        refused(f"ncks {url}/loose.zarr", "consolidate")
        refused(f"ncks {url}/none.nc", f"{url}/none.nc", "404")
        refused(f"ncks www/4.nc {url}/out.nc", "only local")
        refused(f"ncatted -a a,global,o,c,b {url}/4.nc", "only local")

        run(f"ncra -O -l copies {url}/4.nc out.nc; ncra -R --dry-run -l copies -O {url}/4.nc out.nc; test ! -e copies")
        run(
            f"ncra -O -R -l copies -p {url} 4.nc out.nc; cmp copies/4.nc www/4.nc; ncks -m -R {url}/3.nc; cmp 3.nc www/3.nc"
        )
        wanted = contents("out.nc")
        assert (
            "copies/4.nc is read" in run(f"ncra -O -l copies {url}/gone/4.nc out.nc") and contents("out.nc") == wanted
        )
        shutil.copy("www/3.nc", "copies/4.nc")
        refused(f"ncra -O -R -l copies {url}/4.nc out.nc", "another file has that name")
        run("cmp copies/4.nc www/3.nc")

        shutil.rmtree(ROOT)
        publish(model(120, 96, 192), (4, 24, 48))
        proxy.reset()
        said = run(f"ncra -O {url}/whole/3.nc out.nc")
        assert said.count("no byte ranges") == 1 and proxy.bytes < 1.05 * os.path.getsize("www/3.nc"), said
        agree(MEAN, "www/3.nc", f"{url}/whole/3.nc", f"{url}/3.nc")
        with h5py.File("www/4.nc") as file:
            corners = [(time, 24, 0) for time in range(0, 120, 4)]
            needed = sum(file["tas"].id.get_chunk_info_by_coord(corner).size for corner in corners)
        proxy.latency = 0.02
        for name in ("4.nc", "2.zarr", "'a store'"):
            proxy.reset()
            dry = json.loads(attempt(MEAN.replace("@", f"--dry-run=json {url}/{name}")).stdout)
            metadata = proxy.bytes
            assert not any("tas/0" in it.target and it.method == "GET" for it in proxy.requests) and metadata < needed
            proxy.reset()
            agree(MEAN, f"www/{name}", f"{url}/{name}")
            assert proxy.bytes < 1.3 * needed + metadata and proxy.most_in_flight > 10, (name, proxy.bytes, needed)
            assert abs(dry["fetch_bytes"] / proxy.bytes - 1) < 0.1, (name, dry["fetch_bytes"], proxy.bytes)
            assert abs(dry["fetch_requests"] / len(proxy.requests) - 1) < 0.2, (name, dry, len(proxy.requests))
        proxy.reset()
        run(f"ncwa -O -v tas {url}/4.nc out.nc")
        assert len(proxy.requests) < 100, "neighbouring chunks were not merged"

        proxy.latency, (screen, terminal) = 0.1, pty.openpty()
        slow = ENVIRONMENT | {"NCOPS_CONNECTIONS": "2", "TERM": "xterm"}
        subprocess.run(MEAN.replace("@", f"{url}/2.zarr").split(), env=slow, stderr=terminal, check=True)
        assert b"KiB in" in os.read(screen, 1 << 16)


def faults():
    publish(model(120, 24, 32), (2, 8, 8))
    with servers.nginx(ROOT) as port:
        proxy = Proxy(port)
        url = proxy.url
        for name in ("4.nc", "3.nc", "2.zarr", "'a store'"):
            for command in (MEAN, OPERATORS[0]):
                proxy.reset(servers.one_in_ten())
                agree(command, f"www/{name}", f"{url}/{name}")

        chunk = "/2.zarr/tas/7.1.0"
        cases = [
            (answer(403), ["403", "~/.netrc"]),
            (answer(200, b"<html>"), ["damaged"]),
            (answer(200, bytes(1 << 20)), ["more than"]),
            (answer(302, Location=chunk), ["redirected more than"]),
            (answer(302, Location="file:///etc/passwd"), ["bad URL"]),
            (servers.SILENCE, ["timed out", "NCOPS_TIMEOUT"]),
            (answer(503), ["503", "8 times"]),
            (servers.Cut(5), ["cut short"]),
        ]

        def fails(fault, words):
            own = Proxy(port, rule=lambda it: fault if it.target == chunk else None)
            patience = "NCOPS_TIMEOUT=1" if fault == servers.SILENCE else ""
            refused(f"{patience} ncwa -v tas {own.url}/2.zarr never.nc", own.url, "tas/7.1.0", *words)

        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(len(cases)) as pool:
            list(pool.map(lambda case: fails(*case), cases))
        assert not Path("never.nc").exists()

        os.remove(f"www{chunk}")
        agree(MEAN, "www/2.zarr", f"{url}/2.zarr")

        def touch(request):
            if not request.headers.get("range", "bytes=0-").startswith("bytes=0-"):
                os.utime("www/4.nc", (0, 1))

        proxy.reset(touch)
        refused(f"ncwa -O {url}/4.nc never.nc", "changed on the server")
        proxy.reset(lambda it: it.headers.get("range") and answer(206, b"ab", Content_Range="bytes 5-6/99"))
        refused(f"ncwa -O {url}/4.nc never.nc", "other bytes")

        Path("www/2.zarr/.zmetadata").write_text(json.dumps({"metadata": {"../4/.zarray": {"shape": [1]}}}))
        proxy.reset()
        refused(f"ncwa -O {url}/2.zarr never.nc", "outside the store")
    refused(f"ncks http://{HOST}:{port}/4.nc", f"{port}/4.nc", "cannot reach")


def logins():
    import trustme

    publish(model(), (10, 5, 16))
    authority = trustme.CA()
    authority.cert_pem.write_to_path("authority.pem")
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path("server.pem")
    Path("users").write_text("me:{PLAIN}s3cr@t\n")
    here, header = Path.cwd(), "Basic " + base64.b64encode(b"me:s3cr@t").decode()
    guarded = f"auth_basic x; auth_basic_user_file {here}/users; ssl_certificate {here}/server.pem; "
    guarded += f"ssl_certificate_key {here}/server.pem;"
    with servers.nginx(ROOT, guarded, secure=True) as secure, servers.nginx(ROOT) as port:
        bare, url = f"https://{HOST}:{secure}/4.nc", f"https://me:s3cr%40t@{HOST}:{secure}/4.nc?token=s3cr"
        refused(f"ncks -m {bare}", bare, "certificate", "SSL_CERT_FILE")
        ENVIRONMENT["SSL_CERT_FILE"] = "authority.pem"
        refused(f"ncks -m {bare}", bare, "401", "~/.netrc")
        for command in [
            *OPERATORS,
            "ncks -A -v gw @ out.nc",
            "echo @ | ncra -O out.nc",
            "ncks -O -M @",
            "ncks -O --xml -m @",
        ]:
            done = attempt(command.replace("@", f"'{url}'"))
            assert done.returncode == 0 and "s3cr" not in done.stdout + done.stderr, (command, done.stderr)
            assert b"s3cr" not in Path("out.nc").read_bytes(), command
        wrong = url.replace("%40", "x")
        for command in (
            f"ncks '{wrong}'",
            f"ncks -v no '{url}'",
            f"ncbo '{url}' a",
            f"echo \"ncks '{wrong}'\" > script; ncrun script",
        ):
            done = attempt(command)
            assert done.returncode == 1 and "s3cr" not in done.stdout + done.stderr, (command, done.stderr)
        Path("script").write_text(f"ncra -O '{url}' out.nc\n")
        for flag in ("--dry-run", "--dry-run=json", "--graph", "--resume"):
            done = attempt(f"ncrun {flag} script")
            assert done.returncode == 0 and "s3cr" not in done.stdout + done.stderr, (flag, done.stdout, done.stderr)

        other = Proxy(port)
        first = Proxy(
            port, rule=lambda it: answer(307, Location=f"http://localhost:{other.port}{it.target}", Set_Cookie="a=b")
        )
        Path(".netrc").write_text("default login me password s3cr@t\n")
        for login in ("me:s3cr%40t@", ""):
            agree(MEAN, "www/4.nc", f"http://{login}{HOST}:{first.port}/4.nc")
        assert all(it.headers["authorization"] == header for it in first.requests)
        assert first.requests[-1].headers["cookie"] == "a=b"
        assert other.requests and not any({"authorization", "cookie"} & set(it.headers) for it in other.requests)

        Path(".netrc").write_text(
            f"machine localhost login x password y\nmachine {HOST}\n login me\n password s3cr@t\n"
        )
        agree(MEAN, "www/4.nc", bare)
        tunnel, plain = Proxy(secure), Proxy(port)
        agree(MEAN, "www/4.nc", bare, launcher=f"https_proxy={tunnel.url}")
        assert {(it.method, it.target) for it in tunnel.requests} == {("CONNECT", f"{HOST}:{secure}")}
        direct = f"http://{HOST}:{port}/4.nc"
        agree(MEAN, "www/4.nc", direct, launcher=f"http_proxy={plain.url} no_proxy=a.b,127.0.0.0/8")
        assert not plain.requests
        agree(MEAN, "www/4.nc", direct, launcher=f"http_proxy=me:s3cr%40t@{HOST}:{plain.port}")
        assert (plain.requests[-1].target, plain.requests[-1].headers["proxy-authorization"]) == (direct, header)


def s3():
    import urllib.request

    import boto3

    data = model()
    publish(data, (10, 5, 16))
    data.to_zarr("www/loose.zarr", consolidated=False, encoding=chunked(data, (10, 5, 16)))
    with servers.moto() as port:
        endpoint = f"http://{HOST}:{port}"
        settings = {"endpoint_url": endpoint, "region_name": "us-east-1"}
        session = boto3.Session("setup", "setup")
        storage, users = session.client("s3", **settings), session.client("iam", **settings)
        storage.create_bucket(Bucket="data")
        for path in filter(Path.is_file, ROOT.rglob("*")):
            storage.put_object(Bucket="data", Key=f"a+b=c/{path.relative_to(ROOT)}", Body=path.read_bytes())
        storage.put_object(Bucket="data", Key="open.nc", Body=Path("www/4.nc").read_bytes(), ACL="public-read")
        users.create_user(UserName="me")
        policy = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]}
        users.put_user_policy(UserName="me", PolicyName="all", PolicyDocument=json.dumps(policy))
        key = users.create_access_key(UserName="me")["AccessKey"]
        name, secret = key["AccessKeyId"], key["SecretAccessKey"]

        proxy = Proxy(port)
        ENVIRONMENT["AWS_ENDPOINT_URL"] = proxy.url
        agree(MEAN, "www/4.nc", "s3://data/open.nc")
        assert not any("authorization" in it.headers for it in proxy.requests)
        refused("ncks s3://data/a+b=c/4.nc", "s3://data/a", "403", "AWS_ACCESS_KEY_ID")
        login = f"AWS_ACCESS_KEY_ID={name} AWS_SECRET_ACCESS_KEY={secret}"
        names = [f"'s3://data/a+b=c/{name}'" for name in ("4.nc", "2.zarr", "a store", "loose.zarr")]
        proxy.reset(servers.one_in_ten())
        agree(MEAN, "www/4.nc", *names, launcher=login)
        refused(f"{login} ncks s3://data/none.nc", "s3://data/none.nc", "404")

        # From here on moto checks each signature.
        urllib.request.urlopen(
            urllib.request.Request(f"{endpoint}/moto-api/reset-auth", b"0", {"Content-Type": "text/plain"})
        )
        moved = answer(301, X_Amz_Bucket_Region="eu-west-1")
        proxy.reset(lambda it: None if "/eu-west-1/" in it.headers["authorization"] else moved)
        Path(".aws").mkdir()
        Path(".aws/credentials").write_text(f"[work]\naws_access_key_id = {name}\naws_secret_access_key = {secret}\n")
        agree(MEAN, "www/4.nc", "s3://data/open.nc", launcher="AWS_PROFILE=work")
        refused("AWS_PROFILE=play ncks s3://data/open.nc", "no AWS profile play")
        refused(f"{login}x ncks s3://data/open.nc", "s3://data/open.nc", "SignatureDoesNotMatch")


def dap():
    from wsgiref.simple_server import WSGIRequestHandler, make_server

    from pydap.handlers.lib import BaseHandler
    from pydap.model import BaseType, DatasetType

    def dataset(path):
        """pydap's own reader of netCDF fails on subsets, so it is given the arrays."""
        with netCDF4.Dataset(path) as file:
            file.set_auto_maskandscale(False)
            served = DatasetType("sample", attributes={"NC_GLOBAL": file.__dict__})
            for name, it in file.variables.items():
                served[name] = BaseType(name, np.asarray(it[...]), dims=it.dimensions, attributes=it.__dict__)
        return BaseHandler(served)

    def application(environment, respond):
        return datasets[environment["PATH_INFO"].split(".")[0]](environment, respond)

    class Quiet(WSGIRequestHandler):
        def log_message(self, *_):
            pass

    data = model()
    # pydap sends only ASCII.
    del data.tas.attrs["note"]
    ROOT.mkdir()
    data.to_netcdf("www/in.nc", unlimited_dims=["time"])
    small = {
        dtype: ("x", np.arange(-3 * (dtype[0] == "i"), 9).astype(dtype)[:7]) for dtype in ("u1", "i2", "u2", "i4", "u4")
    }
    type(data)(small).to_netcdf("www/types.nc")
    datasets = {f"/{name}": dataset(f"www/{name}.nc") for name in ("in", "types")}
    server = make_server(HOST, 0, application, handler_class=Quiet)
    server.socket.listen(64)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    proxy = Proxy(server.server_port)
    url = f"{proxy.url}/in.nc"
    for command in OPERATORS:
        agree(command, "www/in.nc", url)
    agree(OPERATORS[1], "www/in.nc", url, launcher=RANKS)
    agree("ncks -O -d x,1,,2 @ out.nc", "www/types.nc", f"{proxy.url}/types.nc")
    peer(f"ncks -O -v tas -d lat,2,5 {url} theirs.nc")
    proxy.reset(servers.one_in_ten())
    run(f"ncks -O -v tas -d lat,2,5 {url} out.nc")
    assert contents("out.nc")["tas"] == contents("theirs.nc")["tas"]
    assert all(it.target.split("?")[0][-4:] in (".dds", ".das", "dods") for it in proxy.requests)
    assert proxy.bytes < data.tas.nbytes / 2
    with netCDF4.Dataset("out.nc") as file:
        assert file["tas"].units == "K" and file.title == "sample"

    def limit(request):
        spans = [part.split("%5D")[0].split(":") for part in request.target.split("%5B")[1:]]
        count = np.prod([(int(last) - int(first)) // int(step) + 1 for first, step, last in spans])
        return answer(403, b'Error { code = 403; message = "Request too big=9 Mbytes"; };') if count > 1500 else None

    proxy.reset(limit)
    agree(OPERATORS[2], "www/in.nc", url)
    failure = answer(200, b'Error { code = 1001; message = "the disk is gone"; };')
    proxy.reset(lambda it: failure if "dods?tas" in it.target else None)
    refused(f"ncra -O {url} out.nc", url, "tas", "the disk is gone")
    for dds, words in [
        (b"Dataset {" + b"Structure {" * 10**5, "nested more than"),
        (b"Dataset { Int32 v[a = 4000000000][b = 4000000000]; } d;", "larger than any file"),
        (b"Dataset { Sequence { Int32 v; } s; } d;", "sequence"),
    ]:
        proxy.reset(lambda it, dds=dds: answer(200, dds) if it.target.endswith(".dds") else None)
        refused(f"ulimit -v 1048576; ncra -O {url} out.nc", url, words)

    # As THREDDS sends them: a grid, signed bytes, strings and a record dimension.
    word = lambda *numbers: b"".join(number.to_bytes(4, "big") for number in numbers)
    grid = b"Grid { ARRAY: Byte b[t = 2]; MAPS: Int32 t[t = 2]; } b;"
    answers = {
        ".dds": b"Dataset { " + grid + b" String s[t = 2]; } a/b.nc;",
        ".das": b'Attributes { b { String _Unsigned "false"; Int16 _FillValue -1; } NC_GLOBAL { String a "x\\"y"; }'
        b' DODS_EXTRA { String Unlimited_Dimension "t"; } }',
        "?b.b": b"Dataset { Structure { Byte b[t = 2]; } b; } d;\nData:\n" + word(2, 2) + b"\xfe\xff\0\0",
        "?b.t": b"Dataset { Structure { Int32 t[t = 2]; } b; } d;\nData:\n" + word(2, 2, 7, 8),
        "?s": b"Dataset { String s[t = 2]; } d;\nData:\n" + word(2, 5) + b"north\0\0\0" + word(0),
    }
    proxy.reset(lambda it: next(answer(200, body) for key, body in answers.items() if key in it.target))
    run(f"ncks -O {url} out.nc")
    assert contents("out.nc") == {"b": (("t",), [-2, None]), "s": (("t",), ["north", ""]), "t": (("t",), [7, 8])}
    with netCDF4.Dataset("out.nc") as file:
        assert file.a == 'x"y' and file.dimensions["t"].isunlimited()


main(globals())
