//! Tells the schema what schemars leaves out: aliases, `other`, the keys of maps, and fields with
//! a codec of their own. `nimbus_core::wire::schema` puts these notes into their final form.

use quote::quote;
use syn::{Attribute, Data, DeriveInput, Field, Type, parse_quote};

use super::attrs::{self, Settings};
use super::maps;
use crate::syntax::fields_mut;

/// A copy of `item` without its fields' own writers, if schemars would pass a default through one.
/// The code that it generates for that names a `serde` crate, which the user may not depend on.
pub(super) fn without_writers(item: &DeriveInput) -> Option<DeriveInput> {
    const WRITERS: [&str; 2] = ["with", "serialize_with"];
    let all_default = Settings::serde(&item.attrs).has("default");
    let is_affected = |field: &Field| {
        let serde = Settings::serde(&field.attrs);
        (all_default || serde.has("default")) && WRITERS.iter().any(|key| serde.has(key))
    };
    let mut copy = item.clone();
    let mut fields = fields_mut(&mut copy);
    fields.retain(|field| is_affected(field));
    if fields.is_empty() {
        return None;
    }
    for field in fields {
        attrs::take("serde", &mut field.attrs, |key| WRITERS.contains(&key));
    }
    Some(copy)
}

pub(super) fn annotate(item: &mut DeriveInput, root: &str) {
    let all_default = Settings::serde(&item.attrs).has("default");
    match &mut item.data {
        Data::Struct(data) => {
            for field in &mut data.fields {
                annotate_field(field, root, all_default);
            }
        }
        Data::Enum(data) => {
            for variant in &mut data.variants {
                let serde = Settings::serde(&variant.attrs);
                note_aliases(&serde, &mut variant.attrs);
                if serde.has("other") {
                    let note = parse_quote!(#[schemars(extend("x-other" = true))]);
                    variant.attrs.push(note);
                }
                if serde.has("with") && !has_own_schema(&variant.attrs) {
                    let any = any_json(root);
                    let note = parse_quote!(#[schemars(with = #any)]);
                    variant.attrs.push(note);
                }
                for field in &mut variant.fields {
                    annotate_field(field, root, false);
                }
            }
        }
        Data::Union(_) => {}
    }
}

fn annotate_field(field: &mut Field, root: &str, all_default: bool) {
    if field.attrs.is_empty() {
        return;
    }
    let serde = Settings::serde(&field.attrs);
    let schemars = Settings::schemars(&field.attrs);
    note_aliases(&serde, &mut field.attrs);
    // A decimal is known by its pattern, which a user might also put on a string.
    if schemars.has("regex") || schemars.has("pattern") {
        let note = parse_quote!(#[schemars(extend("x-text" = true))]);
        field.attrs.push(note);
    }

    let codec = |key| serde.values("with").pop().or(serde.values(key).pop());
    let (writer, reader) = (codec("serialize_with"), codec("deserialize_with"));
    let Some(path) = writer.as_ref().or(reader.as_ref()) else {
        return;
    };
    let (writes, reads) = (writer.is_some(), reader.is_some());
    let described = has_own_schema(&field.attrs);

    // schemars would take the module of `with` for a type.
    if writes && reads && !described {
        let any = any_json(root);
        field.attrs.push(parse_quote!(#[schemars(with = #any)]));
    }
    if !serde.has("flatten") {
        let nullable = is_option(&field.ty);
        let required = reads && !all_default && !serde.has("default");
        let note = quote!({
            "path": #path, "writes": #writes, "reads": #reads,
            "described": #described, "nullable": #nullable, "required": #required
        });
        let note = parse_quote!(#[schemars(extend("x-codec" = #note))]);
        field.attrs.push(note);
    }
}

pub(super) fn note_map_keys(item: &mut DeriveInput, krate: &syn::Path) {
    for field in fields_mut(item) {
        let keys = maps::key_types(&field.ty);
        // With a schema or a codec of its own, the field's types need not have schemas.
        if keys.is_empty() || has_own_schema(&field.attrs) {
            continue;
        }
        let formats = quote!([#((#krate::__private::wire::key_format::<#keys>())),*]);
        field
            .attrs
            .push(parse_quote!(#[schemars(extend("x-keys" = #formats))]));
    }
}

fn note_aliases(serde: &Settings, attrs: &mut Vec<Attribute>) {
    let aliases = serde.values("alias");
    if !aliases.is_empty() {
        attrs.push(parse_quote!(#[schemars(extend("x-aliases" = [#(#aliases),*]))]));
    }
}

pub(super) fn has_own_schema(attrs: &[Attribute]) -> bool {
    let schemars = Settings::schemars(attrs);
    schemars.has("with") || schemars.has("schema_with")
}

fn any_json(root: &str) -> String {
    format!("{root}::__private::wire::Value")
}

pub(super) fn is_option(ty: &Type) -> bool {
    match ty {
        Type::Group(group) => is_option(&group.elem),
        Type::Path(path) => {
            let last = path.path.segments.last();
            last.is_some_and(|segment| segment.ident == "Option")
        }
        _ => false,
    }
}
