//! The half of `#[command]`, `#[event]` and `#[payload]` that decides how a type looks as JSON.
//!
//! Most types get serde's and schemars' own derives. Unit structs and field-less enums, which
//! those would write in a form that .NET does not read, get the small derive in [`form`].

mod attrs;
mod buffers;
mod case;
mod decimals;
mod fields;
pub(crate) mod form;
mod hints;
mod maps;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Fields, parse_quote};

use attrs::Settings;

const TRAITS: [&str; 3] = ["Serialize", "Deserialize", "JsonSchema"];

/// The options of `#[payload]`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Options {
    /// Write a field-less enum's names rather than its numbers.
    pub(crate) enum_names: bool,
}

/// The item, with what makes it serializable and gives it a schema.
pub(crate) fn expand(
    item: &DeriveInput,
    krate: &syn::Path,
    options: &Options,
) -> syn::Result<TokenStream> {
    if let Data::Union(data) = &item.data {
        let message = "a union has no JSON form; use a struct or an enum";
        return Err(syn::Error::new_spanned(data.union_token, message));
    }
    let has_own_form = form::applies(item);
    if options.enum_names && !(has_own_form && matches!(item.data, Data::Enum(_))) {
        let message = "`names` is for an enum whose variants have no fields and that has no \
                       `#[serde(tag)]` or `#[serde(untagged)]`; remove it";
        return Err(syn::Error::new_spanned(&item.ident, message));
    }
    Ok(if has_own_form {
        with_own_form(item.clone(), krate, options)
    } else {
        with_derives(item.clone(), krate)
    })
}

/// The key under which a field of the struct `item` is written.
pub(crate) fn wire_name(item: &DeriveInput, field: &syn::Field) -> syn::Result<String> {
    if let Some(name) = Settings::serde(&field.attrs).written("rename") {
        return Ok(name.value());
    }
    let Some(ident) = &field.ident else {
        return Err(syn::Error::new_spanned(field, "this field needs a name"));
    };
    let name = ident.unraw().to_string();
    let container = Settings::serde(&item.attrs);
    match container.written("rename_all") {
        Some(rule) => case::of_field(&name, &rule),
        None if container.has("rename_all") => Ok(name),
        None => case::of_field(&name, &parse_quote!("camelCase")),
    }
}

fn with_own_form(mut item: DeriveInput, krate: &syn::Path, options: &Options) -> TokenStream {
    let reason = match item.data {
        Data::Enum(_) => {
            "it writes this enum as a number, as .NET does, or as a name with `#[payload(names)]`"
        }
        _ => "it writes a unit struct as `{}`",
    };
    let conflicts = attrs::take("derive", &mut item.attrs, |name| {
        TRAITS.contains(&name.trim_end_matches("_repr"))
    });
    let errors = conflicts.iter().map(|path| {
        let message = format!("remove this derive: Nimbus implements the trait, since {reason}");
        syn::Error::new_spanned(path, message).into_compile_error()
    });
    let names = options.enum_names.then(|| quote!(names,));
    quote! {
        #(#errors)*
        #[derive(#krate::__private::wire::WireForm)]
        #[wire_form(#names #krate)]
        #item
    }
}

fn with_derives(mut item: DeriveInput, krate: &syn::Path) -> TokenStream {
    // serde and schemars take paths as strings, in which `$crate` means nothing.
    let mut root = krate.to_token_stream().to_string().replace(' ', "");
    let alias = root.contains('$').then(|| {
        let alias = format_ident!("__nimbus_{}", item.ident.unraw());
        root = alias.to_string();
        quote!(use #krate as #alias;)
    });

    let hints = hints::Hints::of(&item, krate);
    let derived_by_user = attrs::derives(&item.attrs);
    let derive = |name: &str, owner: &str| {
        let is_ours = !derived_by_user.iter().any(|derived| derived == name);
        let (owner, name) = (format_ident!("{owner}"), format_ident!("{name}"));
        is_ours.then(|| quote!(#krate::__private::#owner::#name,))
    };
    let serialize = derive("Serialize", "serde");
    let deserialize = derive("Deserialize", "serde");
    let schema = derive("JsonSchema", "schemars");

    let serde = Settings::serde(&item.attrs);
    let mut ours = Vec::new();
    if !serde.has("crate") {
        let path = format!("{root}::__private::serde");
        ours.push(quote!(#[serde(crate = #path)]));
    }
    if !Settings::schemars(&item.attrs).has("crate") {
        let path = format!("{root}::__private::schemars");
        ours.push(quote!(#[schemars(crate = #path)]));
    }
    match &item.data {
        Data::Enum(_) if !serde.has("rename_all_fields") => {
            ours.push(quote!(#[serde(rename_all_fields = "camelCase")]));
        }
        Data::Struct(data)
            if matches!(data.fields, Fields::Named(_)) && !serde.has("rename_all") =>
        {
            ours.push(quote!(#[serde(rename_all = "camelCase")]));
        }
        _ => {}
    }
    item.attrs
        .extend(ours.into_iter().map(|tokens| parse_quote!(#tokens)));
    fields::annotate(&mut item, &root);
    buffers::annotate(&mut item, &root);
    fields::note_map_keys(&mut item, krate);
    let writers = decimals::hook(&mut item, krate, hints.is_some());
    let check = hints.map(|hints| {
        hints.silence_derives(&mut item, &root);
        hints.check
    });

    let item = match fields::without_writers(&item) {
        // A derive sees the item as it is before the attributes below it have run.
        Some(copy) if schema.is_some() => quote! {
            #[derive(#schema)]
            #[#krate::__private::wire::replace_with(#[derive(#serialize #deserialize)] #item)]
            #copy
        },
        _ => quote!(#[derive(#serialize #deserialize #schema)] #item),
    };
    quote!(#check #item #alias #writers)
}
