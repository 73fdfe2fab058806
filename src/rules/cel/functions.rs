//! Expressions may call CEL's own functions, and the extensions that Flux enables.

use std::sync::{Arc, LazyLock};

use cel::{
    Context, Env, ExecutionError, Value,
    common::ast::{CallExpr, Expr},
};

/// These names start with `@`, so that no source text can spell them.
pub const MATCHES: &str = "@matches";
pub const SETS: [&str; 3] = ["@sets.contains", "@sets.equivalent", "@sets.intersects"];

const MAX_COMPILED_REGEX: usize = 128 << 10;

pub fn environment() -> &'static Arc<Env> {
    static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
        let mut environment = Env::stdlib();
        // These calls fail only if a name is declared twice. The tests call a function of each extension.
        let _ = environment.add_extension(cel::extensions::strings);
        let _ = environment.add_extension(cel::extensions::encoders);
        Arc::new(environment)
    });
    &ENVIRONMENT
}

pub fn context() -> Context<'static, 'static> {
    type List = Arc<Vec<Value>>;
    fn covers(all: &List, some: &List) -> bool {
        some.iter().all(|item| all.contains(item))
    }
    let mut context = Context::with_env(environment().clone());
    let [contains, equivalent, intersects] = SETS;
    let _ = context.add_function(MATCHES, matches);
    let _ = context.add_function(contains, |all: List, some: List| covers(&all, &some));
    let _ = context.add_function(equivalent, |a: List, b: List| covers(&a, &b) && covers(&b, &a));
    let _ = context.add_function(intersects, |a: List, b: List| a.iter().any(|item| b.contains(item)));
    context
}

/// Points calls of `matches` and `sets.*` at the functions above.
pub fn redirect(call: &mut CallExpr) {
    let on_sets = call
        .target
        .as_ref()
        .is_some_and(|target| matches!(&target.expr, Expr::Ident(name) if name == "sets"));
    if on_sets
        && let Some(name) = SETS
            .iter()
            .find(|name| name.strip_prefix("@sets.") == Some(&call.func_name))
    {
        call.target = None;
        call.func_name = (*name).into();
    } else if call.func_name == "matches" {
        call.args.splice(0..0, call.target.take().map(|target| *target));
        call.func_name = MATCHES.into();
    }
}

/// This replaces the interpreter's own `matches`, which would compile a pattern of up to 10 MB.
fn matches(text: Arc<String>, pattern: Arc<String>) -> Result<bool, ExecutionError> {
    let regex = regex::bytes::RegexBuilder::new(&pattern)
        .unicode(false)
        .size_limit(MAX_COMPILED_REGEX)
        .build();
    Ok(regex
        .map_err(|error| ExecutionError::function_error("matches", error))?
        .is_match(text.as_bytes()))
}
