"""Downloads, against a hub on loopback."""

import pytest


def test_only_the_unquantized_file_is_fetched_and_only_once(llama, hub, tiny, tmp_path):
    hub.files |= {"tiny-Q4_0.gguf": b"unused", "mmproj-f16.gguf": b"unused"}
    env = {"HF_HOME": str(tmp_path / "hf")}
    for _ in range(2):
        llama(model=hub.repository, env=env)
    assert [request.path for request in hub.downloads()] == ["/storage/tiny-f16.gguf"]
    snapshot = tmp_path / "hf/hub/models--acme--tiny/snapshots" / hub.commit
    assert (snapshot / "tiny-f16.gguf").read_bytes() == tiny["FP16"].read_bytes()


@pytest.mark.parametrize("suffix", ["", ":q8_0", "/more/tiny.Q8_0.gguf@v2"])
def test_an_arm_can_take_a_ready_made_file(llama, hub, tiny, suffix):
    hub.files["more/tiny.Q8_0.gguf"] = tiny["Q8_0"].read_bytes()
    llama(model="synthetic:tiny", arm=f"Q8_0={hub.repository}{suffix}")
    assert [request.path for request in hub.downloads()] == ["/storage/more/tiny.Q8_0.gguf"]
    assert hub.requests[0].path.endswith("/revision/v2") == ("@" in suffix)


def test_two_candidates_are_never_guessed_between(llama, hub):
    hub.files["other-F16.gguf"] = b"unused"
    assert "other-F16.gguf, tiny-f16.gguf" in llama(expect=3, model=hub.repository).stderr


@pytest.mark.parametrize("resumes", [True, False])
def test_a_broken_download_goes_on_by_itself(llama, hub, resumes):
    hub.cuts, hub.resumes = [1000], resumes
    llama(model=hub.repository)
    assert [request.range for request in hub.downloads()] == [None, "bytes=1000-"]


def test_the_next_command_resumes_a_download_that_gave_up(llama, hub):
    hub.cuts = [5000, 0, 0, 0]
    assert "resumes where it stopped" in llama(expect=3, model=hub.repository).stderr
    assert "Resuming" in llama(model=hub.repository).stderr
    assert hub.downloads()[-1].range == "bytes=5000-"


def test_a_damaged_download_is_thrown_away(llama, hub):
    hub.damages = True
    assert "SHA-256" in llama(expect=3, model=hub.repository).stderr
    hub.damages = False
    llama(model=hub.repository)


def test_the_token_goes_to_the_hub_and_nowhere_else(llama, hub):
    hub.token = "hf_made_up"
    assert "set HF_TOKEN" in llama(expect=3, model=hub.repository).stderr
    measured = llama(model=hub.repository, env={"HF_TOKEN": hub.token + "\r\n"})
    assert [request.token for request in hub.downloads()] == [None]
    assert hub.token not in measured.stderr + (measured.out / "session.json").read_text()


def test_a_token_saved_by_logging_in_is_used(llama, hub, tmp_path):
    hub.token = "hf_made_up"
    (tmp_path / "token").write_text(hub.token + "\n", encoding="utf-8-sig")
    llama(model=hub.repository, env={"HF_HOME": str(tmp_path)})
    assert hub.requests[0].token == "Bearer hf_made_up"


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY"])
def test_a_proxy_is_used(llama, hub, variable):
    # Nothing listens at the endpoint, so only the fake hub, as the proxy, can have answered.
    hub.storage_url = endpoint = llama.dead_endpoint
    llama(model=hub.repository, env={"HF_ENDPOINT": endpoint, variable: hub.url})
    assert {"http://" + request.host for request in hub.requests} == {endpoint}


def test_a_cached_model_needs_no_hub(llama, hub):
    offline = {"HF_HUB_OFFLINE": "1"}
    assert "HF_HUB_OFFLINE" in llama(expect=3, model=hub.repository, env=offline).stderr
    assert hub.requests == []
    llama(model=hub.repository)
    llama(model=hub.repository, env={"HF_ENDPOINT": llama.dead_endpoint})


def test_a_wrong_name_and_a_wrong_server_are_told_apart(llama, hub):
    assert "does not have acme/other" in llama(expect=3, model="acme/other").stderr
    hub.listing = b"<html>Please sign in</html>"
    assert "does not answer as a model hub" in llama(expect=3, model=hub.repository).stderr


def test_a_listed_name_cannot_lead_out_of_the_cache(llama, hub):
    hub.files = {"../../tiny-f16.gguf": hub.files["tiny-f16.gguf"]}
    assert "holds no model" in llama(expect=3, model=hub.repository).stderr


@pytest.mark.parametrize("route", ["/api/", "/acme/", "/storage/"])
def test_a_rate_limit_is_waited_out(llama, hub, route):
    hub.limits = {route: [{"RateLimit": '"api";r=0;t=2', "RateLimit-Policy": '"api";q=500;w=300'}]}
    assert "waiting 2 s" in llama(model=hub.repository).stderr
    refused, served, *_ = [request.at for request in hub.requests if request.path.startswith(route)]
    assert served - refused >= 2


def test_a_lasting_rate_limit_does_not_bring_random_weights(llama, hub):
    hub.limits = {"/api/": [{"Retry-After": "86400"}]}
    refused = llama(expect=3)
    assert "set HF_TOKEN" in refused.stderr
    assert "synthetic" not in refused.stderr


def test_an_expired_token_is_left_out(llama, hub):
    hub.expired_token = "hf_made_up"
    env = {"HF_TOKEN": hub.expired_token}
    hub.token = "hf_another"
    assert "may have expired" in llama(model=hub.repository, env=env, expect=3).stderr
    hub.token = None
    assert "Going on without it" in llama(model=hub.repository, env=env).stderr


@pytest.mark.parametrize("typed", ["~/x", "$HOME/x", "${HOME}/x"])
def test_the_home_is_expanded_and_storage_gets_no_head(llama, hub, tmp_path, typed):
    llama(model=hub.repository, env={"HOME": str(tmp_path / "me"), "HF_HOME": typed})
    assert (tmp_path / "me/x/hub/models--acme--tiny").is_dir()
    assert [r.method for r in hub.requests if r.path.startswith("/storage/")] == ["GET"]
