//! Who gets in, and what another site can make a browser do.

use crate::shop::{FAILED, Shop};
use crate::support::{Console, assert_in_manual};

pub(crate) const TOKEN: &str = "0123456789abcdef-token";
const UNTOUCHED: [&str; 3] = ["Completed", "Deferred", "Failed"];

pub(crate) fn locked(shop: &Shop, options: &str) -> Console {
    let mut command = shop.command(&format!("console --port 0{options}"));
    Console::start(command.env("NIMBUS_CONSOLE_TOKEN", TOKEN))
}

fn sign_in(console: &mut Console, name: &str) {
    let reply = console
        .post("/sign-in", &format!("token={TOKEN}&name={name}"))
        .is(303);
    console.cookie = reply
        .header("set-cookie")
        .split(';')
        .next()
        .unwrap()
        .to_owned();
}

#[test]
fn it_listens_on_loopback_unless_told_otherwise() {
    assert!(Console::on(&Shop::new()).address.starts_with("127.0.0.1:"));
}

#[test]
fn anywhere_else_it_demands_a_token() {
    // With no store it stops before it listens, whatever the guard does.
    let shop = Shop::empty();
    for options in [
        "--bind 0.0.0.0",
        "--bind ::",
        "--allow-host ops.example.com",
    ] {
        let ran = shop.nb(&format!("console {options}"));
        assert!(
            ran.code == 2 && ran.err.contains("needs a token"),
            "{}",
            ran.err
        );
    }
    assert_in_manual(&shop.nb("console --bind 0.0.0.0").err);

    std::fs::write(shop.folder.path().join("short"), "tiny-secret\n").unwrap();
    let ran = shop.nb("console --bind 0.0.0.0 --token-file short");
    assert!(ran.err.contains("at least 16 characters") && !ran.err.contains("tiny"));
    std::fs::write(shop.folder.path().join("good"), TOKEN).unwrap();
    let ran = shop.nb("console --bind 0.0.0.0 --token-file good");
    assert!(ran.err.contains("there is no store"), "{}", ran.err);
}

#[test]
fn without_signing_in_nothing_is_shown_or_done() {
    let shop = Shop::new();
    let mut console = locked(&shop, "");
    sign_in(&mut console, "ada");
    let form = console.message(FAILED).form("/act");
    let (name, _) = console.cookie.split_once('=').unwrap();
    for cookie in [String::new(), format!("{name}="), format!("{name}={TOKEN}")] {
        console.cookie = cookie;
        let urls = "/ /messages /messages/1 /messages/1/bytes /failures /sessions /catalog \
                    /services /waiting /ask /messages/1/edit /catalog/contract /find?q=A-1 /confirm?all=yes&action=skip /nowhere";
        for url in urls.split(' ') {
            console.get(url).is(401).says(&["Sign in"]).lacks("shop.db");
        }
        let dropped = console.post("/act", &form).is(401);
        let again = dropped.says(&["nothing was changed"]).form("/sign-in");
        assert!(again.starts_with("back=%2Fmessages%2F1&"), "{again}");
    }
    console.get(&format!("/?token={TOKEN}")).is(401);
    for wrong in ["", &TOKEN[1..], &format!("{TOKEN}0")] {
        let reply = console.post("/sign-in", &format!("token={wrong}")).is(401);
        assert_eq!(
            reply.says(&["That is not the token"]).header("set-cookie"),
            ""
        );
    }
    assert_eq!(shop.statuses(), UNTOUCHED);
    assert!(!console.stop().contains(TOKEN));
}

#[test]
fn signing_in_leads_to_the_shared_url_and_signing_out_ends_it() {
    let shop = Shop::new();
    let file = format!("\u{FEFF}{TOKEN}\r\n");
    std::fs::write(shop.folder.path().join("token"), file).unwrap();
    let mut console = Console::start(&mut shop.command("console --port 0 --token-file token"));
    let form = console.get("/messages?status=Failed").form("/sign-in") + "&token=" + TOKEN;
    let reply = console.post("/sign-in", &form).is(303);
    assert_eq!(reply.header("location"), "/messages?status=Failed");
    let cookie = reply.header("set-cookie");
    assert!(cookie.contains("HttpOnly; SameSite=Lax") && !cookie.contains(TOKEN));
    let origin = format!("https://{}", console.address);
    let over_tls = console.send("POST /sign-in", &[("Origin", &origin)], &form);
    assert!(over_tls.header("set-cookie").ends_with("; Secure") && !cookie.contains("Secure"));

    sign_in(&mut console, "ada");
    let adas_form = console.message(FAILED).form("/act");
    sign_in(&mut console, "bob");
    console.post("/act", &adas_form).is(403);
    let done = console.post("/act", &console.message(FAILED).form("/act"));
    let page = console.follow(done).says(&["Resubmitted by bob (console)"]);
    assert!(!page.html().contains(TOKEN));
    console.post("/sign-out", &page.form("/sign-out")).is(303);
    console.get("/").is(401);
}

#[test]
fn a_foreign_host_is_refused() {
    let shop = Shop::new();
    let status = |console: &Console, host| console.send("GET /", &[("Host", host)], "").status;
    let open = Console::on(&shop);
    for host in ["localhost", "LOCALHOST.:9", "127.0.0.1:1", "[::1]:7878"] {
        assert_eq!(status(&open, host), 200, "{host}");
    }
    for host in [
        "ops.example.com",
        "localhost.example.com",
        "127.0.0.1.example.com",
        "x@localhost",
        "192.0.2.7",
        "",
    ] {
        assert_eq!(status(&open, host), 421, "{host}");
    }
    let named = locked(&shop, " --allow-host Ops.Example.com");
    assert_eq!(status(&named, "ops.example.com:8443"), 401);
    assert_eq!(status(&named, "other.example.com"), 421);
    let ran = shop.nb("console --allow-host https://ops.example.com/");
    assert!(ran.err.contains("no scheme"), "{}", ran.err);
}

#[test]
fn another_site_cannot_forge_an_action() {
    let shop = Shop::new();
    let console = Console::on(&shop);
    let form = console.message(FAILED).form("/act");
    let (key, keyless) = form.split_once('&').unwrap();
    assert!(key.starts_with("key="));
    console.post("/act", keyless).is(403);
    console
        .post("/act", &format!("key={}&{keyless}", "0".repeat(32)))
        .is(403);
    console.get(&format!("/act?{form}")).is(405);
    for header in [
        ("Origin", "https://example.com"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
        ("Sec-Fetch-Site", "cross-site"),
        ("Sec-Fetch-Site", "same-site"),
    ] {
        console.send("POST /act", &[header], &form).is(403);
    }
    assert_eq!(shop.statuses(), UNTOUCHED);

    let origin = format!("http://{}", console.address);
    console
        .send("POST /act", &[("Origin", &origin)], &form)
        .is(303);
}

#[test]
fn no_redirect_leaves_the_console() {
    let shop = Shop::new();
    let console = locked(&shop, "");
    for back in [
        "https://example.com",
        "//example.com",
        "/%5Cexample.com",
        "/%09/example.com",
        "/%0D%0AA:b",
    ] {
        let reply = console.post("/sign-in", &format!("token={TOKEN}&back={back}"));
        assert_eq!(reply.is(303).header("location"), "/", "{back}");
    }
}

#[test]
fn every_answer_forbids_inline_scripts_framing_and_caching() {
    let shop = Shop::new();
    let console = Console::on(&shop);
    for url in [
        "/",
        "/nowhere",
        "/console.js",
        "/icon.svg",
        "/messages/1/bytes",
    ] {
        let reply = console.get(url);
        let policy = reply.header("content-security-policy");
        assert!(
            policy.starts_with("default-src 'none'; script-src 'self';"),
            "{url}"
        );
        assert!(policy.contains("frame-ancestors 'none'") && !policy.contains("unsafe"));
        assert_eq!(reply.header("x-content-type-options"), "nosniff");
        assert_eq!(reply.header("cache-control"), "no-store");
    }
}
