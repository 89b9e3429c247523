//! Who may ask, and how much.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ruki::server::ServerOptions;
use ruki::{Model, Script};
use serde_json::Value;

use crate::client::*;

#[test]
fn web_pages_are_refused_before_any_work() {
    let worked = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&worked);
    let script = Script::from_fn(move |_| {
        flag.store(true, Ordering::Relaxed);
        vec!["Hi."]
    });
    let (client, request) = (Client::of(&Model::scripted(script), ServerOptions::default()), asking("Hi", Value::Null));
    for (name, value, status) in [
        ("host", "site.example", 403),
        ("host", "localhost.site.example:80", 403),
        ("origin", "http://site.example", 403),
        ("origin", "http://127.0.0.1:1", 403),
        ("origin", "null", 403),
        ("content-type", "text/plain", 415),
    ] {
        client.owner().with(name, value).post(CHAT, &request).refuses(status, "");
    }
    assert!(!worked.load(Ordering::Relaxed));
    assert_eq!(
        client.with("host", "localhost:9").with("origin", "http://localhost:9").post(CHAT, &request).status,
        200
    );
}

#[test]
fn the_page_needs_the_token_and_another_address_a_key() {
    let client = Client::scripted(&[]);
    client.get("/").refuses(401, "token");
    ["ask", "approve", "source"]
        .into_iter()
        .for_each(|name| client.post(&format!("/page/{name}"), &Value::Null).refuses(401, "token"));
    assert!(client.get(&format!("/?token={}", client.token)).head.contains("default-src 'none'"));

    let defaults = ServerOptions::default();
    let open = ServerOptions { address: "0.0.0.0:0".parse().unwrap(), ..defaults.clone() };
    assert!(defaults.address.ip().is_loopback() && open.listen().unwrap_err().to_string().contains("needs an API key"));
    let locked =
        Client::of(&Model::scripted(Script::new([""])), ServerOptions { api_key: Some("key".into()), ..defaults });
    locked.with("x-api-key", "kex").get("/v1/models").refuses(401, "API key");
    assert_eq!(locked.with("x-api-key", "key").get("/v1/models").json()["data"][0]["id"], "ruki");
    locked.with("x-api-key", "key").get("/").refuses(401, "token");
}

#[test]
fn a_request_without_the_token_never_reuses_a_cache_made_with_it() {
    let (client, request) = (Client::scripted(&["Hi."]), asking("The gate code is 4471.", Value::Null));
    let cached =
        |client: &Client| client.post(CHAT, &request).json()["usage"]["prompt_tokens_details"]["cached_tokens"] != 0;
    assert_eq!([&client.owner(), &client.owner(), &client, &client].map(cached), [false, true, false, true]);
}

#[test]
fn bodies_past_the_limits_are_refused() {
    let client = Client::scripted(&[]);
    client.with("content-length", 5 << 20).post(CHAT, &Value::Null).refuses(413, "4194304 bytes");
    finish(client.open("POST", CHAT, &"[".repeat(100_000))).refuses(400, "recursion limit");
    let deep = (0..58)
        .fold(serde_json::json!({}), |inner, _| serde_json::json!({"type": "object", "properties": {"a": inner}}));
    let tools = serde_json::json!({"tools": [{"name": "deep", "input_schema": deep}]});
    assert!([200, 400].contains(&client.post(MESSAGES, &asking("Hi", tools)).status));
    client.get("/v2").refuses(404, "/v1");
}
