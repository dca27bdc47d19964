use std::process::Command;

use nimbus_core::__tooling::envelope::{Draft, encode_body};
use nimbus_core::__tooling::schema_of;
use nimbus_core::Limits;
use nimbus_core::catalog::{Catalog, EndpointEntry, MessageEntry, ReplyEntry};
use serde_json::{Value, json};

use crate::{Folder, Run};

#[allow(dead_code)]
mod system {
    use std::collections::BTreeMap;

    use nimbus_core::{Fault, Result, command, consumes, endpoint, event, payload};

    pub(super) mod post {
        #[nimbus_core::payload]
        pub(crate) struct Address {
            pub(crate) street: String,
        }
    }

    pub(super) mod mail {
        #[nimbus_core::payload]
        pub(crate) struct Address {
            pub(crate) mailbox: String,
        }
    }

    /// Quote it: "now", # not later
    ///
    ///   - yes: *really* & `soon`
    #[command(namespace = "Hard", reply = Quote)]
    pub(super) struct RequestQuote {
        #[session_key]
        pub(super) id: u64,
        /// Where it goes.
        pub(super) to: post::Address,
        pub(super) copy_to: Option<mail::Address>,
        pub(super) parts: Vec<Größe>,
        pub(super) span: (u8, String),
        pub(super) by_answer: BTreeMap<Answer, i8>,
        pub(super) pay: Pay,
        #[serde(rename = "a/b~c d", default)]
        pub(super) odd: bool,
        #[serde(rename = "$ref")]
        pub(super) anything: serde_json::Value,
    }

    /// The price.
    #[payload]
    pub(super) struct Quote {
        to: mail::Address,
    }

    #[payload]
    pub(super) struct Größe {
        pub(super) inner: Option<Box<Größe>>,
    }

    /// Each of these names is something other than a string to some reader of YAML.
    #[payload(names)]
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    pub(super) enum Answer {
        No,
        Null,
        #[serde(rename = "1e3")]
        Thousand,
        #[serde(rename = "2024-01-01")]
        NewYear,
        #[serde(rename = "0o17")]
        Octal,
        #[serde(rename = "<<")]
        Merge,
    }

    #[payload]
    #[serde(tag = "by")]
    pub(super) enum Pay {
        Cash,
        Invoice(post::Address),
    }

    #[event(namespace = "Hard")]
    pub(super) struct Noticed;

    #[event(namespace = "Hard", implements(Noticed))]
    pub(super) struct Quoted {
        earlier: Vec<Quoted>,
        to: post::Address,
    }

    pub(super) mod other {
        #[nimbus_core::event(namespace = "Other")]
        struct Quoted {
            total: f64,
        }
    }

    /// Sells things.
    #[endpoint(produces(RequestQuote))]
    struct Sales;

    #[endpoint]
    struct Pricing;

    #[endpoint(external, consumes(Noticed))]
    struct Audit;

    #[consumes(RequestQuote, endpoint = Pricing, produces(Quoted))]
    async fn quote(_: RequestQuote) -> Result<Quote> {
        Err("not run".into())
    }

    #[consumes(Fault<Quoted>, endpoint = Sales)]
    async fn apologise() {}

    #[consumes(Quoted, endpoint = Sales, draining)]
    async fn drain() {}
}

/// The system above, and two messages whose names no attribute would accept.
fn hard() -> Folder {
    let mut catalog = Catalog::collect();
    for name in ["a/b {c}?#~", "a/b [c]?#~"] {
        let odd = MessageEntry::event("x-Odd", name).with_schema(schema_of::<system::Noticed>());
        catalog = catalog
            .with_endpoint(EndpointEntry::new(name).producing(&odd))
            .with_message(odd);
    }
    let folder = Folder::new();
    folder.write("hard.json", catalog.to_json());
    folder
}

const HARD: &str = "asyncapi --no-workspace --catalog hard.json";

/// What a `$ref`, alone or beside other keywords, leads to.
fn follow<'a>(document: &'a Value, link: &Value) -> &'a Value {
    let pointer = link["$ref"]
        .as_str()
        .or(link["allOf"][0]["$ref"].as_str())
        .unwrap();
    document
        .pointer(&pointer[1..])
        .unwrap_or_else(|| panic!("{pointer} leads nowhere"))
}

fn body<'a>(document: &'a Value, message: &str) -> &'a Value {
    let payload = &document["components"]["messages"][message]["payload"];
    follow(document, &payload["allOf"][1]["properties"]["message"])
}

fn keys(object: &Value) -> Vec<&str> {
    object
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect()
}

#[test]
fn commands_events_and_replies_are_told_apart() {
    let document = hard().nb(HARD).ends(0, "").json();
    let messages = &document["components"]["messages"];
    assert_eq!(
        messages["Hard.RequestQuote"]["tags"],
        json!([{ "name": "command" }])
    );
    assert_eq!(messages["Hard.RequestQuote"]["x-nimbus-session-key"], "id");
    assert!(
        messages["Hard.RequestQuote"]["description"]
            .as_str()
            .unwrap()
            .starts_with("Quote it")
    );
    assert_eq!(
        messages["Hard.Quoted"]["tags"],
        json!([{ "name": "event" }])
    );
    assert_eq!(
        document["channels"]["Hard.Quoted"]["address"],
        "Hard:Quoted"
    );

    let operations = &document["operations"];
    for (key, action) in [
        ("sales.send.Hard.RequestQuote", "send"),
        ("pricing.receive.Hard.RequestQuote", "receive"),
    ] {
        assert_eq!(operations[key]["action"], action);
        let reply = follow(
            &document,
            follow(&document, &operations[key]["reply"]["messages"][0]),
        );
        assert_eq!(
            (&reply["name"], &reply["description"]),
            (&json!("Quote"), &json!("The price."))
        );
    }
    assert_eq!(
        operations["audit.receive.Hard.Noticed"]["action"],
        "receive"
    );
    assert!(operations.get("sales.receive.Hard.Quoted").is_none());
}

#[test]
fn nested_types_keep_their_own_schemas() {
    let document = hard().nb(HARD).ends(0, "").json();
    let field = |message, name: &str| &body(&document, message)["properties"][name];
    let fields_of = |link| keys(&follow(&document, link)["properties"]);
    assert_eq!(fields_of(field("Hard.RequestQuote", "to")), ["street"]);
    assert_eq!(
        fields_of(&field("Hard.RequestQuote", "copyTo")["anyOf"][0]),
        ["mailbox"]
    );
    assert_eq!(
        field("Hard.RequestQuote", "to")["allOf"][0],
        *field("Hard.Quoted", "to")
    );
    assert_eq!(
        keys(&body(&document, "Other.Quoted")["properties"]),
        ["total"]
    );
    assert_eq!(
        follow(&document, &field("Hard.Quoted", "earlier")["items"]),
        body(&document, "Hard.Quoted")
    );

    let reply = &document["channels"]["Hard.RequestQuote.reply"]["messages"];
    assert_eq!(fields_of(field(keys(reply)[0], "to")), ["mailbox"]);
    let required = &body(&document, "Hard.RequestQuote")["required"];
    assert_eq!(
        *required,
        json!(["id", "to", "parts", "span", "byAnswer", "pay", "$ref"])
    );
}

#[test]
fn one_endpoint_has_only_its_own_messages() {
    let folder = hard();
    let document = folder
        .nb(&format!("{HARD} --endpoint audit"))
        .ends(0, "")
        .json();
    assert_eq!(document["info"]["title"], "audit");
    assert_eq!(keys(&document["channels"]), ["Hard.Noticed"]);
    assert_eq!(
        keys(&document["operations"]),
        ["audit.receive.Hard.Noticed"]
    );
    folder
        .nb(&format!("{HARD} --endpoint adit"))
        .ends(2, "audit, pricing, sales");
}

#[test]
fn the_file_name_chooses_the_syntax_unless_the_option_does() {
    let folder = hard();
    folder.nb(&format!("{HARD} -o api.YML")).ends(0, "");
    assert!(folder.read("api.YML").starts_with("asyncapi:"));
    folder
        .nb(&format!("{HARD} -o api.YML --format json"))
        .ends(0, "");
    assert_eq!(folder.read("api.YML"), folder.nb(HARD).stdout);
}

/// Runs the reference parser on `api.json` and `api.yaml`, and checks envelopes against them.
fn validate(folder: &Folder, envelopes: &[&str]) -> Run {
    let modules =
        std::env::var_os("NIMBUS_ASYNCAPI_MODULES").expect("source .ci/setup/asyncapi.sh first");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/evolution/validate.js");
    folder.run(
        Command::new("node")
            .env("NODE_PATH", modules)
            .args([script, "api.json", "api.yaml"])
            .args(envelopes),
    )
}

#[test]
#[ignore = "needs npm's @asyncapi/parser"]
fn the_reference_parser_accepts_the_shop() {
    let folder = Folder::new();
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/../Cargo.toml");
    let export = ["export", "-o", "shop.json", "--manifest-path", manifest];
    folder
        .run(Command::new(env!("CARGO_BIN_EXE_nb")).args(export))
        .ends(0, "");
    for file in ["api.json", "api.yaml"] {
        folder
            .nb(&format!(
                "asyncapi --no-workspace --catalog shop.json -o {file}"
            ))
            .ends(0, "");
    }
    assert!(
        folder
            .read("api.json")
            .contains("billing.receive.Shop.Billing.ChargePayment")
    );
    validate(&folder, &[]).ends(0, "valid");
}

#[test]
#[ignore = "needs npm's @asyncapi/parser"]
fn the_reference_parser_accepts_a_hard_document_that_describes_real_envelopes() {
    use system::{Answer, Größe, Pay, RequestQuote, post::Address};

    let folder = hard();
    for file in ["api.json", "api.yaml"] {
        folder.nb(&format!("{HARD} -o {file}")).ends(0, "");
    }
    let address = || Address {
        street: "Main".to_owned(),
    };
    let request = RequestQuote {
        id: 1,
        to: address(),
        copy_to: None,
        parts: vec![Größe {
            inner: Some(Box::new(Größe { inner: None })),
        }],
        span: (7, "days".to_owned()),
        by_answer: [(Answer::Thousand, -1)].into(),
        pay: Pay::Invoice(address()),
        odd: true,
        anything: json!([1]),
    };
    let (limits, urns) = (
        Limits::default(),
        ["urn:message:Hard:RequestQuote".to_owned()],
    );
    let draft = Draft {
        message_id: "1",
        message_types: &urns,
        ..Draft::default()
    };
    let envelope = draft
        .write(&encode_body(&request, &limits).unwrap(), &limits)
        .unwrap();
    folder.write("good.json", &envelope);
    folder.write(
        "bad.json",
        folder.read("good.json").replace("[7,", "[\"7\","),
    );
    let problems = validate(&folder, &["good.json", "bad.json"]).stdout;
    assert_eq!(
        problems,
        "Hard.RequestQuote: data/message/span/0 must be integer\n"
    );

    // The parser's check can fail too.
    folder.write(
        "api.json",
        folder
            .read("api.json")
            .replace("\"action\": \"send\"", "\"action\": \"post\""),
    );
    validate(&folder, &[]).ends(1, "action");
}

#[test]
fn an_operation_lists_each_of_several_replies() {
    let reply = |name| ReplyEntry::new("Shop", name, schema_of::<u8>());
    let mut check = MessageEntry::command("Shop", "CheckStock").with_reply(reply("Stock"));
    check.other_replies.push(reply("OutOfStock"));
    let catalog = Catalog::new().with_endpoint(EndpointEntry::external("stock").consuming(&check));
    let folder = Folder::new();
    folder.write("catalog.json", catalog.with_message(check).to_json());
    let document = (folder.nb("asyncapi --no-workspace --catalog catalog.json")).json();
    let listed = &document["operations"]["stock.receive.Shop.CheckStock"]["reply"]["messages"];
    let names = listed.as_array().unwrap().iter();
    let names = names.map(|link| follow(&document, follow(&document, link))["name"].clone());
    assert_eq!(Value::from_iter(names), json!(["Stock", "OutOfStock"]));
}
