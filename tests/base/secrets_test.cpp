#include "base/privacy/secrets.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/error.hpp"
#include "base/privacy/sharing.hpp"
#include "base/process/child_process.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

/// The words that the shell makes of `arguments`, a line each.
std::string words_from_shell(const std::string& arguments) {
  ChildProcess shell(Command::shell("printf '%s\\n' " + arguments), Env::system());
  std::string words;
  while (const auto line = shell.read_line(60)) words += *line + "\n";
  return words;
}

}  // namespace

TEST(Secrets, ACommandLosesThemAndStillDoesTheSame) {
  for (const std::string form : {
           "serve --api-key @ --port 1",
           "serve --api-key=@",
           "serve --api_key '@ and $more' x",
           R"(serve "--hf-token" "@\"\$")",
           R"(serve --password @\ x)",
           "HF_TOKEN=@ PGPASSWORD='@;2' AWS_SECRET_ACCESS_KEY=/@ serve",
           "docker run -e 'VLLM_API_KEY=@' --env=MY_KEY=@ image",
           "sh -c 'HF_TOKEN=@ exec serve --api-key @'",
           R"(ssh box "serve --api-key '@ 2' --port 1")",
           R"x("$(printf %s 'Authorization: Bearer @')")x",
           "curl -H 'X-Api-Key: @' -sku admin:@ --user=admin:@ -uadmin:@ plug",
           R"(curl -d '{"user": "me", "password": "@"}' plug)",
           "curl 'http://plug/cm?user=admin&password=@&cmnd=Status'",
           "pip install --index-url https://me:@@index/simple",
           "ipmitool -I lanplus -U root -P @ dcmi power reading",
           "/usr/bin/ipmitool -P@",
           "sshpass -p @ ssh box",
           "snmpget -v2c -c @ pdu",
           "serve --api-key sk-@ sk-@2",
           "sh -c 'vllm serve m --api-key @ @2 >server.log'",
           "OPENAI_API_KEY_PROD=@ HF_TOKEN_READ=@2 SECRETKEY=@3 serve --api-tokens @4",
           R"(python -c 'os.environ["HF_TOKEN"]="@"')",
           R"(python -c "api_key = '@'")",
           "serve --api-key @ '@2' @3 --port 1",
       }) {
    std::string command = replace_all(replace_all(form, "@@", "@%"), "@", "Zq7planted0123456");
    command = replace_all(command, "6%", "6@");
    const std::string saved = with_secrets_as_variables(command);
    EXPECT_FALSE(contains(saved, "planted")) << saved;
    EXPECT_EQ(words_from_shell(saved), words_from_shell(command)) << saved;
    EXPECT_EQ(with_secrets_as_variables(saved), saved);
    EXPECT_EQ(with_secrets_ignored(command),
              with_secrets_ignored(replace_all(command, "planted", "changed")));
  }
}

TEST(Secrets, WhatIsNoneIsLeftAsTyped) {
  for (const std::string command : {
           "run --max-tokens 512 -n {tokens} --token {tokens} --num-token 128 --tokens 12345678",
           "run --tokenizer acme/tokenizer --eos-token '</s>' --stop-token=END --pad_token pad",
           "TOKENIZERS_PARALLELISM=false HF_TOKEN_PATH=/run/token HF_HUB_ENABLE_HF_TRANSFER=1 run",
           "run --api-key-file keys.txt --ssl-key /etc/tls/server.pem --prompt-key question",
           "run --no-token --use-auth-token true --max-num-batched-tokens 8192 --pass 2",
           R"x(run --api-key "$MINE" --token $(cat token) 'Bearer $INNER' KEY=${KEY:-})x",
           "docker run -u 1000:1000 -p 8000:8000 -P image && ssh -p 22 me@box",
           "curl -s http://plug/meter?id=0 | sort -u",
           "run --tool-call-token '<tool_call>' --token-budget unlimited",
           "run --api-key-header X-Api-Key",
           "run --api-key $MINE llama-3-8b; run --api-key $MINE model-q4_0.gguf",
           "run --model sk-team/model git+ssh://git@host/repository",
       }) {
    EXPECT_EQ(with_secrets_as_variables(command), command);
  }
}

RC_GTEST_PROP(Secrets, AnyQuotedKeyReachesTheProgram, ()) {
  const auto tail = *rc::gen::container<std::string>(
      rc::gen::elementOf(std::string("ab1 '\"\\$`;&|()<>{}*?#=:@,")));
  const std::string command = "--api-key " + shell_quote("Zq7planted" + tail);
  const std::string saved = with_secrets_as_variables(command);
  RC_ASSERT(with_secrets_ignored(saved) == "--api-key [key]" && !contains(saved, "planted"));
  RC_ASSERT(secret_variables_in(saved).begin()->second == "Zq7planted" + tail);
}

TEST(Secrets, AVariableIsRequiredUnlessTheCommandSetsIt) {
  for (const char* command : {"serve --api-key $UNSET_A", "UNSET_TOKEN=${UNSET_TOKEN} serve",
                              ". venv/bin/activate; serve --api-key \"${UNSET_A}\""}) {
    EXPECT_THROW(require_secret_variables({command}), Error) << command;
  }
  EXPECT_NO_THROW(require_secret_variables(
      {"K=$(cat key); serve --api-key $K", ". ./keys; serve --api-key $UNSET_A",
       "serve --port $UNSET_PORT", "ssh box 'serve --api-key $UNSET_A'"}));
}

TEST(Secrets, ALogLosesThoseItNamesAndThoseWeKnow) {
  with_secrets_as_variables("serve --password hunter2");
  EXPECT_EQ(without_secrets("login as root/hunter2 failed; hunter22 is another"),
            "login as root/[key] failed; hunter22 is another");
  EXPECT_EQ(without_secrets("Namespace(api_key=['abc123'], max_tokens=16, hf_token=None)"),
            "Namespace(api_key=['[key]'], max_tokens=16, hf_token=None)");
  EXPECT_EQ(without_secrets("via http://me:abc123@proxy:3128/"), "via http://me:[key]@proxy:3128/");
  for (const char* sound :
       {"--api-key is required", "unexpected token: '<'", "4 ms per token: slow",
        "Authorization: Bearer [key]", "api_key=[key], x"}) {
    EXPECT_EQ(without_secrets(sound), sound);
  }
}

TEST(Sharing, AModelHasOnlyItsName) {
  for (const auto& [typed, name] : std::map<std::string, std::string>{
           {"/home/alice/my models/Qwen2-7B/", "Qwen2-7B"},
           {"~/m.gguf", "m.gguf"},
           {"../alice/m", "m"},
           {"alice/m.gguf", "m.gguf"},
           {R"(C:\Users\alice\m.gguf)", "m.gguf"},
           {"/scratch/alice/hub/models--Qwen--Qwen2-7B/snapshots/0a1b", "Qwen/Qwen2-7B"},
           {"https://files.corp/m.gguf?download=1", "m.gguf"}}) {
    EXPECT_EQ(shareable_model_name(typed), name);
  }
  for (const char* id : {"Qwen/Qwen2-7B", "a/b@refs/pr/1", "a/b/c.gguf", "hf.co/a/b:Q4_0",
                         "qwen3:8b", "synthetic:llama-7b", ""}) {
    EXPECT_EQ(shareable_model_name(id), id);
  }
}

TEST(Sharing, ARemarkNamesNoFolderOrHost) {
  EXPECT_EQ(shareable_text(R"(File "/gpfs/alice/my env/x.py", line 3: no /home/alice/m.gguf.)"),
            R"(File "x.py", line 3: no m.gguf.)");
  EXPECT_EQ(shareable_text("cwd=/home/alice; http://me:pw@gpu.corp:8000/v1 is down"),
            "cwd=~; http://[host]:8000/v1 is down");
  for (const auto& [typed, shared] : std::map<std::string, std::string>{
           {"ssh -p 22 -o A=b alice@box7 serve", "ssh -p 22 -o A=b [host] serve"},
           {"serve --host box7 --port 1", "serve --host [host] --port 1"},
           {"serve --host=0.0.0.0 --host 127.0.0.1", "serve --host=0.0.0.0 --host 127.0.0.1"},
           {"ipmitool -H bmc7 dcmi", "ipmitool -H [host] dcmi"},
           {"curl -H Accept:x plug.lan/a 10.0.0.7:80", "curl -H Accept:x [host]/a [host]:80"},
           {"box7 is a remote host, but", "[host] is a remote host, but"},
           {"cuBLAS 12.4.5.8 is in .local.", "cuBLAS 12.4.5.8 is in .local."}}) {
    EXPECT_EQ(shareable_text(typed), shared);
    EXPECT_EQ(shareable_text(shared), shared);
  }
  const char* sound = "http://127.0.0.1:80/v1/models and /dev/nvidia0 gave 4 J/token, 16/32/64";
  EXPECT_EQ(shareable_text(sound), sound);
}

TEST(Secrets, AreHiddenWhereALogHasThemEncodedForAUrl) {
  with_secrets_as_variables("serve --api-key Zq7+planted/1");
  EXPECT_EQ(without_secrets("GET /x/Zq7%2Bplanted%2F1"), "GET /x/[key]");
}

TEST(Sharing, HidesAHostBeforeItsPortButNotAFileBeforeItsLine) {
  EXPECT_EQ(shareable_text("gpu8.corp.example:8000, 10.1.2.3:9, 127.0.0.1:80 and model.py:12"),
            "[host]:8000, [host]:9, 127.0.0.1:80 and model.py:12");
}

}  // namespace ecocompute
