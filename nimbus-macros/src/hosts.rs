//! `hosts!`

use std::process::Command;
use std::{env, fs};

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Token, Type, parenthesized, token};
use toml_edit::Document;

use crate::package;
use crate::syntax::{is_same, spelling};

syn::custom_keyword!(shared);

#[derive(Default)]
struct List {
    /// Each with whether it is `shared`.
    endpoints: Vec<(Type, bool)>,
    krate: Option<syn::Path>,
}

impl Parse for List {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut list = Self::default();
        while !input.is_empty() {
            if input.peek(Token![crate]) && input.peek2(Token![=]) {
                input.parse::<Token![crate]>()?;
                input.parse::<Token![=]>()?;
                list.krate = Some(input.parse()?);
            } else if input.peek(shared) && input.peek2(token::Paren) {
                input.parse::<shared>()?;
                let inner;
                parenthesized!(inner in input);
                for endpoint in inner.parse_terminated(endpoint, Token![,])? {
                    list.add(endpoint, true)?;
                }
            } else {
                list.add(endpoint(input)?, false)?;
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(list)
    }
}

impl List {
    fn add(&mut self, endpoint: Type, is_shared: bool) -> syn::Result<()> {
        if (self.endpoints.iter()).any(|(known, _)| is_same(known, &endpoint)) {
            let message = format!("`{}` is listed twice", spelling(&endpoint));
            return Err(syn::Error::new_spanned(endpoint, message));
        }
        self.endpoints.push((endpoint, is_shared));
        Ok(())
    }
}

fn endpoint(input: ParseStream) -> syn::Result<Type> {
    let expected =
        "`hosts!` lists the structs that are marked `#[endpoint]`: `hosts!(Billing, Shipping);`";
    input
        .parse()
        .map_err(|error| syn::Error::new(error.span(), expected))
}

pub(crate) fn expand(input: TokenStream) -> TokenStream {
    let list: List = match syn::parse2(input) {
        Ok(list) => list,
        Err(error) => return error.into_compile_error(),
    };
    let krate = package::core_path(list.krate);
    let hosts = list.endpoints.iter().map(|(endpoint, is_shared)| {
        quote!((<#endpoint as #krate::__private::Hostable>::ENDPOINT, #is_shared))
    });
    let crate_name = env::var("CARGO_CRATE_NAME").unwrap_or_default();
    let name = env::var("CARGO_BIN_NAME").unwrap_or_else(|_| crate_name.clone());
    // Cargo gives that folder to integration tests and benchmarks, which are programs too.
    let is_program = package::is_binary() || env::var_os("CARGO_TARGET_TMPDIR").is_some();
    let not_a_library = (!is_program).then(|| {
        quote! {
            ::core::assert!(
                ::core::cfg!(test) || !#krate::__private::is_in_crate(::core::module_path!(), #crate_name),
                "`hosts!` goes in a binary's main.rs: in a library it would speak for every program that links it"
            );
        }
    });
    let Advice {
        manifest,
        allow,
        deny,
    } = Advice::of_workspace().unwrap_or_default();
    let manifest = manifest.iter();
    let site = package::site(&krate);
    quote! {
        const _: () = {
            #not_a_library
            // Has Cargo compile this again when the settings change.
            #(let _ = ::core::include_bytes!(#manifest);)*
            #krate::__private::inventory::submit!(#krate::__private::Program {
                name: #name,
                hosts: &[#(#hosts),*],
                allow: &[#(#allow),*],
                deny: &[#(#deny),*],
                site: #site,
            });
        };
    }
}

/// The workspace's choices on advice. A deployed program has no manifest to read them from.
#[derive(Default)]
struct Advice {
    manifest: Option<String>,
    allow: Vec<String>,
    deny: Vec<String>,
}

impl Advice {
    /// `None` outside Cargo. It is for the other gates to report a table that is malformed.
    fn of_workspace() -> Option<Self> {
        let located = Command::new(env::var_os("CARGO")?)
            .args(["locate-project", "--workspace", "--message-format=plain"])
            .current_dir(env::var_os("CARGO_MANIFEST_DIR")?)
            .output();
        let manifest = String::from_utf8(located.ok()?.stdout).ok()?;
        let manifest = manifest.trim_end();
        let document = Document::parse(fs::read_to_string(manifest).ok()?).ok()?;
        let ids = |key| {
            let mut path = ["workspace", "metadata", "nimbus", key].into_iter();
            let list = path.try_fold(document.as_item(), |table, key| table.get(key));
            let list = list.and_then(|list| list.as_array()).into_iter().flatten();
            list.filter_map(|id| Some(id.as_str()?.to_owned()))
                .collect()
        };
        Some(Self {
            manifest: Some(manifest.to_owned()),
            allow: ids("allow"),
            deny: ids("deny"),
        })
    }
}
