//! What C# sends for nulls and defaults: each error names a fix, and the fix works.

use nimbus_core::wire::Base64;
use nimbus_core::{Envelope, payload};

use crate::support::Captured;

fn captured(name: &str) -> Envelope {
    Envelope::from_slice(Captured::live(name, 0).body.to_string().as_bytes()).unwrap()
}

/// `before` is refused at `path` with `fix`, and `after` is read.
macro_rules! case {
    ($name:ident, $capture:literal, $path:literal, $fix:literal,
     before { $($before:tt)* } after { $($after:tt)* } $($item:item)*) => {
        #[test]
        fn $name() {
            #[payload]
            #[derive(Debug)]
            struct Before { $($before)* }
            #[payload]
            struct After { $($after)* }
            $(#[payload] #[derive(Debug)] $item)*

            let error = captured($capture).message::<Before>().unwrap_err().to_string();
            assert!(error.contains($path) && error.contains($fix), "{error}");
            captured($capture).message::<After>().unwrap();
        }
    };
}

case! { a_null_list, "null-list", "$.list:", "give it `#[serde(default)]`",
    before { list: Vec<String> }
    after { #[serde(default)] list: Vec<String> }
}

case! { a_null_list_under_flatten, "null-list", "$.list:", "make it an `Option`",
    before { #[serde(flatten)] part: Part }
    after { list: Option<Vec<String>> }
    struct Part { list: Vec<String> }
}

case! { an_enum_that_was_never_set, "zero-enum", "$.priority:", "add a variant `= 0`",
    before { priority: Priority }
    after { priority: WithZero }
    enum Priority { Low = 1, High }
    enum WithZero { Unset = 0, Low, High }
}

case! { a_default_that_was_left_out, "omitted-defaults", "$.flag:", "give it `#[serde(default)]`",
    before { flag: bool }
    after { #[serde(default)] flag: bool }
}

case! { bytes, "bytes-to-rust", "$.raw:", "wire::Base64",
    before { raw: Vec<u8> }
    after { raw: Base64 }
}
