//! Runs the services of `compose.yaml` as processes.

use std::process::Command;

use serde_json::{Value, json};

use super::{image, texts, yaml};
use crate::support::{
    Client, Daemon, Engine, PrivateServer, Project, eventually, free_port, own_file,
};

/// Returns the Compose file, with each `${NAME:-default}` replaced by its default.
fn services() -> Value {
    let file = own_file("compose.yaml");
    let mut parts = file.split("${");
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        text += &part.split_once(":-").unwrap().1.replacen('}', "", 1);
    }
    yaml(&text)["services"].take()
}

fn environment(service: &Value) -> impl Iterator<Item = (&str, &str)> {
    let variables = service["environment"].as_object().unwrap().iter();
    variables.map(|(name, value)| (name.as_str(), value.as_str().unwrap()))
}

/// Returns the repository's file or folder that a service mounts.
fn mounted(service: &Value) -> &str {
    let volumes = texts(&service["volumes"]).into_iter();
    let mut sources = volumes.map(|volume| volume.split(':').next().unwrap());
    sources.find(|source| source.starts_with("./")).unwrap()
}

#[test]
fn only_the_proxy_is_published_and_only_on_loopback() {
    let services = services();
    let all = services.as_object().unwrap().iter();
    let published =
        all.filter_map(|(name, service)| Some((name.clone(), service.get("ports")?.clone())));
    assert_eq!(
        Value::from_iter(published),
        json!({ "proxy": ["127.0.0.1:8080:8080"] })
    );
}

#[test]
#[ignore = "needs PostgreSQL, Redis and nginx"]
fn two_replicas_serve_the_map_as_one() {
    let services = services();
    let (postgres, database) = PrivateServer::new(Engine::Postgres, "");
    let mut setup = Command::new("psql");
    setup
        .args([
            "-qX",
            "-vON_ERROR_STOP=1",
            "-f",
            mounted(&services["postgres"]),
        ])
        .arg(database.address())
        .envs(environment(&services["postgres"]));
    assert!(setup.status().unwrap().success());

    let (words, port) = (texts(&services["redis"]["command"]), free_port());
    let mut redis = Command::new(words[0]);
    redis
        .args(&words[1..])
        .args(["--bind", "127.0.0.1", "--port", &port.to_string()]);
    let redis = Daemon::start(&mut redis, port, Project::empty());

    let gateway = &services["gateway"];
    let map = own_file(&format!("{}/routes.yaml", mounted(gateway)));
    let project = environment(gateway).fold(Project::new(&map), |project, (name, value)| {
        let value = value
            .replace("postgres:5432", &format!("127.0.0.1:{}", database.port))
            .replace("redis:6379", &format!("127.0.0.1:{}", redis.port));
        project.env(name, &value)
    });
    let replicas = 0..gateway["deploy"]["replicas"].as_u64().unwrap();
    let mut replicas =
        Vec::from_iter(replicas.map(|_| image::start(&project, &texts(&gateway["command"]))));
    let is_healthy = |replica: &Daemon| {
        image::is_healthy(replica.port, gateway["environment"]["HEALTH_PATH"].as_str())
    };
    eventually("the replicas", || {
        replicas.iter().all(is_healthy).then_some(())
    });

    let port = free_port();
    let servers = replicas
        .iter()
        .map(|replica| format!("server 127.0.0.1:{};", replica.port));
    let configuration = own_file(mounted(&services["proxy"]))
        .replace("server gateway:8080;", &String::from_iter(servers))
        .replace("listen 8080;", &format!("listen 127.0.0.1:{port};"));
    let _proxy = Daemon::nginx(Project::empty(), &configuration, "");
    let anonymous = Client::new(&format!("http://127.0.0.1:{port}/api"));
    assert_eq!(anonymous.get("/products").status, 401);

    let token = project.run(&["token", "create", "agent"]).stdout;
    let agent = anonymous.header("Authorization", &format!("Bearer {}", token.trim()));
    let reserve = |_| agent.post("/products/1/reservations", json!({})).status;
    assert_eq!(
        Vec::from_iter((0..12).map(reserve)),
        [&[200; 10][..], &[429; 2]].concat()
    );

    replicas.remove(0);
    for _ in 0..2 {
        assert_eq!(
            agent.call("list_products", json!({})).json()["rows"][0]["stock"],
            30
        );
    }
    // The container's files are read-only.
    assert!(!project.path(".routegate").exists());

    assert!(postgres.control("stop"));
    eventually("the health check to fail", || {
        (!is_healthy(&replicas[0])).then_some(())
    });
}
