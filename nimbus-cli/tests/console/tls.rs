//! The console behind nginx, which ends TLS and has a host name of its own.

use std::net::{TcpListener, TcpStream};
use std::process::Command;

use crate::access::{TOKEN, locked};
use crate::shop::Shop;
use crate::support::webdriver::{Browser, LOCAL_NAME};
use crate::support::{Console, Process, assert_in_manual, wait_until};

const PASS_HOST: &str = "proxy_set_header Host $http_host;";

/// Gives its port.
fn nginx(shop: &Shop, console: &Console) -> (Process, u16) {
    let folder = shop.folder.path();
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out cert.pem -subj";
    let mut openssl = Command::new("openssl");
    openssl
        .args(request.split(' '))
        .arg(format!("/CN={LOCAL_NAME}"));
    assert!(
        openssl
            .current_dir(folder)
            .output()
            .unwrap()
            .status
            .success()
    );

    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
    let temporary = temporary
        .map(|name| format!("{name}_temp_path {name};"))
        .concat();
    let configuration = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}
         http {{
            access_log off; {temporary}
            server {{
                listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
                location / {{ proxy_pass http://{}; {PASS_HOST} }}
            }}
         }}",
        console.address
    );
    std::fs::write(folder.join("nginx.conf"), configuration).unwrap();
    // Debian keeps it off an ordinary user's PATH.
    let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
    let mut nginx = Command::new("nginx");
    nginx
        .env("PATH", path)
        .args(["-e", "stderr", "-c", "nginx.conf", "-p"]);
    let process = Process(nginx.arg(folder).spawn().expect("nginx must be installed"));
    wait_until("nginx listens", || {
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    (process, port)
}

#[test]
#[ignore = "needs Chromium, chromedriver, nginx and openssl"]
fn an_operator_signs_in_and_acts_through_a_tls_proxy() {
    assert_in_manual(PASS_HOST);
    let shop = Shop::new();
    let console = locked(&shop, &format!(" --allow-host {LOCAL_NAME}"));
    let (_nginx, port) = nginx(&shop, &console);
    let (browser, origin) = (Browser::start(), format!("https://{LOCAL_NAME}:{port}"));

    browser.open(&format!("{origin}/sessions"));
    browser.type_in("//input[@name='name']", "ada");
    browser.type_in("//input[@name='token']", "a slip\n");
    browser.sees(".notice", "That is not the token");
    browser.type_in("//input[@name='token']", &format!("{TOKEN}\n"));
    browser.sees("aside footer", "ada");

    // Another tab signs out, while this one is held still.
    browser.click("//button[@id='pulse']");
    browser.eval(
        "(leaving = true, fetch('/sign-out', { method: 'POST', \
         body: new URLSearchParams(new FormData(document.querySelector('aside form'))) }))",
    );
    browser.click("//button[.='Resubmit']");
    browser.sees(".notice", "You were signed out, so nothing was changed");
    assert_eq!(shop.statuses(), ["Completed", "Deferred", "Failed"]);
    browser.type_in("//input[@name='token']", &format!("{TOKEN}\n"));

    browser.click("//button[.='Resubmit']");
    browser.sees("#report", "Resubmitted 1 message.");
    assert_eq!(browser.eval("location.href"), format!("{origin}/sessions"));
    assert_eq!(shop.statuses(), ["Completed", "Pending", "Pending"]);
    assert_eq!(browser.complaints(), [""; 0]);
}
