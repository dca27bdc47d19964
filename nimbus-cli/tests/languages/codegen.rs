//! `nb codegen`, as far as it can be judged without a compiler, and its output folder.

use nimbus_core::catalog::{Catalog, MessageEntry, Schema};
use serde_json::{Map, Value, json};

use crate::{Folder, PAGE};

#[track_caller]
fn assert_has(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "{piece}\nis not in\n{text}");
    }
}

fn event(namespace: &str, name: &str, fields: Value) -> MessageEntry {
    let required: Vec<_> = fields.as_object().unwrap().keys().collect();
    let schema = json!({ "type": "object", "properties": fields, "required": required });
    MessageEntry::event(namespace, name).with_schema(Schema::new(schema.clone(), schema))
}

fn catalog_of(messages: impl IntoIterator<Item = MessageEntry>) -> Catalog {
    messages
        .into_iter()
        .fold(Catalog::new(), Catalog::with_message)
}

#[test]
fn the_manual_shows_the_real_records_and_warnings() {
    let folder = Folder::with_contracts();
    for (language, file, start) in [
        ("csharp", "Lab/Billing/ChargePayment.cs", "namespace"),
        ("java", "lab/billing/ChargePayment.java", "/**"),
    ] {
        let run = folder
            .on_catalog(&format!("codegen {language} -o {language}"))
            .ends(0, "written");
        let text = folder.read(&format!("{language}/{file}"));
        assert_eq!(run.stderr.lines().count(), 2);
        assert_has(PAGE, &[&text[text.find(start).unwrap()..], &run.stderr]);
    }
}

#[test]
fn masstransit_is_told_every_identity_that_it_would_not_derive() {
    let folder = Folder::with_contracts();
    folder
        .on_catalog("codegen csharp -o out")
        .ends(0, "written");
    let files = folder.files("out");
    for (file, pieces) in [
        (
            "Lab/Names/Elsewhere.cs",
            &["MessageUrn(\"scheme:elsewhere\", useDefaultPrefix: false)]\n#endif"][..],
        ),
        (
            "Lab/Names/Renamed.cs",
            &[
                "MessageUrn(\"lab:renamed:v2\")",
                "EntityName(\"lab-renamed\")",
            ],
        ),
        (
            "Lab/Names/Outer.Inner.cs",
            &[
                "public static partial class Outer\n{",
                "MyServiceBus.EntityName(\"Lab.Names:Outer-Inner\")",
            ],
        ),
        (
            "Lab/Billing/AskPrice.cs",
            &["answers with Quote or NotSold."],
        ),
        (
            "Lab/Billing/NotSold.cs",
            &["urn:message:Lab.Billing:NotSold"],
        ),
        (
            "Lab/Names2.cs",
            &["MessageUrn(\"Lab:Names\")", "EntityName(\"Lab:Names\")"],
        ),
        (
            "Lab/Orders/OrderChanged.cs",
            &["public interface OrderChanged : Audited"],
        ),
        (
            "Lab/class/System/record.cs",
            &["namespace Lab.@class.System;", "record @record"],
        ),
    ] {
        assert_has(&files[file], pieces);
    }
    assert_eq!(
        files
            .values()
            .filter(|text| text.contains("#if MASSTRANSIT"))
            .count(),
        5
    );
    assert_eq!(
        files.keys().filter(|file| file.contains("/Money")).count(),
        1
    );
    assert_eq!(
        files.keys().filter(|file| file.contains("/Line")).count(),
        2
    );
}

#[test]
fn doc_text_stays_in_its_comment() {
    let folder = Folder::with_contracts();
    folder
        .on_catalog("codegen csharp -o out")
        .ends(0, "written");
    folder
        .on_catalog("codegen java -o out --package-prefix com.acme")
        .ends(0, "written");
    let csharp = [
        r"/// Ends with */ and has \u000a, &lt;b&gt;&amp;&lt;/b&gt;",
        r"Breaks\u{2028}in\u{85}odd\rplaces. Größe",
    ];
    assert_has(&folder.read("out/Lab/class/System/record.cs"), &csharp);
    let java = [
        "package com.acme.lab.class_.system;",
        "Ends with *&#47; and has &#92;u000a,",
        "&#64;param and C:&#92;users",
    ];
    assert_has(
        &folder.read("out/com/acme/lab/class_/system/Record.java"),
        &java,
    );
}

#[test]
fn stale_files_are_removed_and_no_others() {
    for (command, kept, stale) in [
        ("codegen csharp", "Shop/Kept.cs", "Old/Gone.cs"),
        ("codegen java", "shop/Kept.java", "old/Gone.java"),
        ("fixtures", "Shop.Kept.json", "Old.Gone.json"),
    ] {
        let messages = [
            event("Shop", "Kept", json!({})),
            event("Old", "Gone", json!({})),
        ];
        let folder = Folder::with_catalog(&catalog_of(messages.clone()));
        let (write, check) = (
            format!("{command} -o out"),
            format!("{command} -o out --check"),
        );
        folder
            .on_catalog(&check)
            .ends(1, &format!("to write:  {kept}"));
        assert!(!folder.path("out").exists());
        folder.on_catalog(&write).ends(0, "written");

        let copy = format!("out/Mine{}", stale.rsplit('/').next().unwrap());
        folder.write(&copy, folder.read(&format!("out/{stale}")));
        let kept = format!("out/{kept}");
        folder.write(
            &kept,
            format!("\u{feff}{}", folder.read(&kept).replace('\n', "\r\n")),
        );
        folder.on_catalog(&check).ends(0, "out is up to date");

        folder.write("catalog.json", catalog_of(messages[..1].to_vec()).to_json());
        folder
            .on_catalog(&check)
            .ends(1, &format!("to remove: {stale}"));
        let report = folder.on_catalog(&format!("{write} --format json")).json();
        assert_eq!(
            (&report["removed"], &report["written"]),
            (&json!([stale]), &json!([]))
        );
        assert!(
            !folder
                .path("out")
                .join(stale.split('/').next().unwrap())
                .exists()
        );
        assert!(folder.path(&copy).exists());
    }
}

#[test]
fn a_failed_run_leaves_the_folder_as_it_was() {
    let first = event("Shop", "First", json!({}));
    let folder = Folder::with_catalog(&catalog_of([first, event("Shop", "Old", json!({}))]));
    folder
        .on_catalog("codegen csharp -o out")
        .ends(0, "written");
    folder.write("out/Shop/Mine.cs", "class Mine {}");
    folder.write("out/Zoo", "a file where a folder is needed");
    let before = folder.files("out");

    let changed = event("Shop", "First", json!({ "flag": { "type": "boolean" } }));
    for (last, error) in [
        (event("Shop", "Mine", json!({})), "Mine.cs is in the way"),
        (
            event("Zoo", "Last", json!({})),
            "cannot write out/Zoo/Last.cs",
        ),
        (
            event("Shop", &"Long".repeat(100), json!({})),
            "cannot write out/Shop/Long",
        ),
    ] {
        folder.write(
            "catalog.json",
            catalog_of([changed.clone(), last]).to_json(),
        );
        folder.on_catalog("codegen csharp -o out").ends(2, error);
        assert_eq!(folder.files("out"), before);
    }
}

#[test]
fn no_name_in_a_catalog_leads_out_of_the_folder() {
    let folder = Folder::with_catalog(&catalog_of([event("../..", "../../Up\n", json!({}))]));
    for command in ["codegen csharp", "codegen java", "fixtures"] {
        folder
            .on_catalog(&format!("{command} -o a/b/out"))
            .ends(0, "written");
    }
    let mut files = folder.files(".");
    files.retain(|path, _| !path.starts_with("a/b/out/"));
    assert!(files.keys().eq(["catalog.json"]), "{files:?}");
}

#[test]
fn a_catalog_that_cannot_be_used_gets_its_cause() {
    let good = Catalog::collect().to_json();
    let mut newer: Value = serde_json::from_str(&good).unwrap();
    newer["version"] = json!(99);
    let folder = Folder::new();
    for command in [
        "codegen csharp -o out",
        "codegen java -o out",
        "fixtures -o out",
    ] {
        for (text, cause) in [
            (
                good[..good.len() / 2].to_owned(),
                "cannot read catalog.json",
            ),
            (newer.to_string(), "99"),
            (Catalog::new().to_json(), "the catalog has no messages"),
        ] {
            folder.write("catalog.json", text);
            folder.on_catalog(command).ends(2, cause);
        }
    }

    let (one, other) = (
        event("Shop", "One", json!({})),
        event("Shop", "Other", json!({})),
    );
    let cycle = [one.clone().implementing(&other), other.implementing(&one)];
    folder.write("catalog.json", catalog_of(cycle).to_json());
    folder
        .on_catalog("codegen csharp -o out")
        .ends(2, "Shop:One is a base of itself");

    let fields = (0..128).map(|n| {
        (
            format!("n{n}"),
            json!({ "type": "number", "format": "double" }),
        )
    });
    let wide = event("Shop", "Wide", fields.collect::<Map<_, _>>().into());
    folder.write("catalog.json", catalog_of([wide]).to_json());
    folder
        .on_catalog("codegen java -o out")
        .ends(2, "Wide has more fields than a Java record can have");
    folder
        .on_catalog("codegen java -o out --package-prefix com.new")
        .ends(2, "write a Java package");
    assert!(!folder.path("out").exists());
}
