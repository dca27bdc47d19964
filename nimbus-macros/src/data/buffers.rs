//! Tells the schema which fields serde reads from a buffer; `nimbus_core::schema::Note` says why.

use quote::ToTokens;
use syn::{Data, DeriveInput, Field, parse_quote};

use super::attrs::Settings;
use super::fields::{has_own_schema, is_option};
use super::wire_name;
use crate::syntax::fields_mut;

pub(super) fn annotate(item: &mut DeriveInput, root: &str) {
    note_own_keys(item);
    note_fields_beside_a_tag(item);
    for (position, field) in fields_mut(item).into_iter().enumerate() {
        let ty = field.ty.to_token_stream().to_string();
        // schemars takes the type as a string, in which `$crate` means nothing.
        if has(field, &["flatten"])
            && !has(field, &["deserialize_with"])
            && !has_own_schema(&field.attrs)
            && !Settings::schemars(&field.attrs).has("required")
            && !ty.contains('$')
        {
            let is_option = is_option(&field.ty);
            let with = format!("{root}::__private::wire::Flattened<{ty}, {position}, {is_option}>");
            field.attrs.push(parse_quote!(#[schemars(with = #with)]));
        }
    }
}

fn has(field: &Field, keys: &[&str]) -> bool {
    let serde = Settings::serde(&field.attrs);
    keys.iter().any(|key| serde.has(key))
}

/// Lists the keys that a struct writes beside those of its flattened fields.
fn note_own_keys(item: &mut DeriveInput) {
    let Data::Struct(data) = &item.data else {
        return;
    };
    if !data.fields.iter().any(|field| has(field, &["flatten"])) {
        return;
    }
    let is_always_written = |field: &&Field| {
        let is_conditional = |name| field.attrs.iter().any(|attr| attr.path().is_ident(name));
        !has(field, &["flatten", "skip", "skip_serializing"])
            && !["cfg", "cfg_attr"].into_iter().any(is_conditional)
    };
    let own = data.fields.iter().filter(is_always_written);
    let keys: Vec<_> = own
        .filter_map(|field| wire_name(item, field).ok())
        .collect();
    let note = parse_quote!(#[schemars(extend("x-keys-of-own" = [#(#keys),*]))]);
    item.attrs.push(note);
}

/// With one field in each variant, an internal tag has the schema of an adjacent one, whose
/// content is not buffered.
fn note_fields_beside_a_tag(item: &mut DeriveInput) {
    let serde = Settings::serde(&item.attrs);
    if let Data::Enum(data) = &mut item.data
        && serde.has("tag")
        && !serde.has("content")
    {
        let lone = (data.variants.iter_mut()).filter(|variant| variant.fields.len() == 1);
        for field in lone.flat_map(|variant| &mut variant.fields) {
            if field.ident.is_some() {
                let note = parse_quote!(#[schemars(extend("$comment" = "nimbus:buffered"))]);
                field.attrs.push(note);
            }
        }
    }
}
