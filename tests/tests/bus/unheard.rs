//! What a program without a `tracing` subscriber says about failures. Each case is a process of its own.

use std::env;
use std::process::Command;

use nimbus_core::{ConsumeContext, Next};

use crate::support::*;
use crate::system::*;

const CASE: &str = "NIMBUS_UNHEARD_CASE";

#[tokio::test]
async fn the_first_failure_is_printed_unless_middleware_sees_it() {
    if let Ok(case) = env::var(CASE) {
        return fail_twice(case == "middleware").await;
    }
    let plain = standard_error_of("plain");
    assert_eq!(plain.matches("aside: ").count(), 1, "{plain}");
    assert!(
        plain.contains("endpoint `worker`") && plain.contains("declined"),
        "{plain}"
    );
    assert_eq!(standard_error_of("middleware"), "");
}

async fn fail_twice(with_middleware: bool) {
    let script = Script::failing(|call| call.handler == "step");
    let mut builder = script.builder();
    if with_middleware {
        builder = builder.middleware(|_: ConsumeContext, next: Next| next.run());
    }
    let bus = builder.start().await.unwrap();
    for number in 0..2 {
        bus.send(unkeyed(number)).await.unwrap();
    }
    bus.idle().await;
    assert_eq!(script.calls("step").len(), 2);
}

fn standard_error_of(case: &str) -> String {
    let output = Command::new(env::current_exe().unwrap())
        .arg("unheard::")
        .env(CASE, case)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}
