//! Nothing is served without the token, or to another web page.

use crate::harness::{Server, script};

#[test]
fn every_address_needs_the_token() {
    let server = Server::start("");
    assert!(server.url.starts_with("http://127.0.0.1:"), "{}", server.url);
    server.succeeds(&script("echo 1 > a"));
    let short = format!("Bearer {}", &server.token()[1..]);
    for (method, path) in [
        ("GET", "/api/server"),
        ("GET", "/api/jobs/1/files/a?key="),
        ("GET", "/api/data"),
        ("GET", "/api/jobs/1/files/a"),
        ("GET", "/nowhere"),
        ("POST", "/api/jobs/1/rerun"),
        ("DELETE", "/api/jobs/1"),
    ] {
        for headers in [&[][..], &[("authorization", "Bearer ")], &[("authorization", &*short)]] {
            server.send(method, path, headers, "").refuses(401, "token");
        }
    }
    assert_eq!(server.get("jobs").as_array().unwrap().len(), 1);
    assert_eq!(server.dir.ok("stat -c %a store store/jobs.sqlite").stdout, "700\n600\n");
}

#[test]
fn a_key_only_reads_one_job_and_other_pages_get_nothing() {
    let server = Server::start("");
    let job = server.succeeds(&script("echo '<script>1</script>' > page.html"));
    server.succeeds(&script("echo 1 > page.html"));
    let entrance = server.send("GET", &format!("/?token={}", server.token()), &[], "");
    assert!(
        entrance.headers["content-security-policy"]
            .to_str()
            .unwrap()
            .contains("frame-ancestors 'none'")
    );
    assert!(!entrance.headers.contains_key("set-cookie"));

    let keyed = |method, path: &str, headers: &[_]| {
        server.send(
            method,
            &format!("/api/{path}?key={}", job["key"].as_str().unwrap()),
            headers,
            "",
        )
    };
    let file = keyed("GET", "jobs/1/files/page.html", &[]);
    assert_eq!(file.body, b"<script>1</script>\n");
    assert_eq!(file.headers["content-type"], "application/octet-stream");
    assert!(file.headers["content-security-policy"].to_str().unwrap().starts_with("sandbox"));
    keyed("POST", "jobs/1/rerun", &[]).refuses(401, "token");
    for path in ["jobs/2/files/page.html", "jobs/1", "jobs", "data"] {
        keyed("GET", path, &[]).refuses(401, "token");
    }
    keyed("GET", "jobs/1/files/..%2F..%2F..%2F2%2F1%2Fwork%2Fpage.html", &[])
        .refuses(404, "no result");

    let bearer = format!("Bearer {}", server.token());
    for foreign in [
        ("origin", "http://other.example"),
        ("origin", "null"),
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
    ] {
        keyed("GET", "jobs/1/files/page.html", &[foreign]).refuses(403, "other web pages");
        let reply =
            server.send("POST", "/api/jobs/1/rerun", &[("authorization", &bearer), foreign], "");
        reply.refuses(403, "other web pages");
        assert!(!reply.headers.contains_key("access-control-allow-origin"));
    }
}

#[test]
fn downloads_take_ranges_and_come_as_one_archive() {
    let server = Server::start("");
    server.succeeds(&script("mkdir é; printf 0123456789 > 'é/a b'; cp small.nc copy.nc"));
    let bearer = format!("Bearer {}", server.token());
    for (range, status, body) in
        [("2-4", 206, "234"), ("7-", 206, "789"), ("-2", 206, "89"), ("10-", 416, "")]
    {
        let headers = [("authorization", &*bearer), ("range", &format!("bytes={range}"))];
        let reply = server.send("GET", "/api/jobs/1/files/%C3%A9/a%20b", &headers, "");
        assert_eq!((reply.status, &reply.body[..]), (status, body.as_bytes()));
    }
    server.dir.write("all.zip", server.fetch("jobs/1/archive").body);
    server.dir.peer("python -m zipfile -e all.zip all; cmp all/copy.nc data/small.nc; grep 0123456789 'all/é/a b'");
}

#[test]
fn an_unsafe_setup_is_refused() {
    let dir = crate::support::Dir::new();
    dir.ok("mkdir data");
    let serve = "timeout 20 ncserve --port 0 --data";
    dir.refuses(&format!("{serve} data --store data/store"), &["lies in the data directory"]);
    dir.refuses(&format!("NCSERVE_TOKEN=short {serve} data --store store"), &["at least 16"]);
    dir.refuses(&format!("{serve} absent --store store"), &["absent"]);
}
