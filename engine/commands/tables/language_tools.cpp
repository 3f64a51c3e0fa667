#include "engine/commands/tool.hpp"

namespace execgate {
namespace {

using enum ToolEntry::Trait;

constexpr ToolEntry language_table[] = {
    {.names = "node|nodejs",
     .traits = interpreter | options_first,
     .flags = "-e|--eval=! -p|--print=! -r|--require=!~ --import=!~ --loader|--experimental-loader=!~ "
              "-v% --test% --run=% --input-type= -i|--interactive<"},
    {.names = "python|python3",
     .traits = interpreter | options_first | versioned,
     .flags = "-c=! -m=@ -W= -X= -u~ -B~ -I~ -E~ -s~ -S~ -O~ -q~ -V% -i<"},
    {.names = "perl",
     .traits = interpreter | options_first | versioned,
     .flags = "-e|-E=! -M|-m=!~ -I= -v|-V%"},
    {.names = "ruby", .traits = interpreter | options_first | versioned, .flags = "-e=! -r=!~ -I= -v%"},
    {.names = "php",
     .traits = interpreter | options_first | versioned,
     .flags = "-r=! -d= -f=< -v|-m|-i% -S=%"},
    {.names = "lua luajit tclsh julia Rscript tsx ts-node",
     .traits = interpreter | options_first | versioned,
     .flags = "-e|--eval=! -v%"},
    {.names = "deno", .traits = subcommands, .flags = "--dry-run#", .launching = "eval, repl, run"},
    {.names = "bun",
     .traits = interpreter | subcommands,
     .flags = "-e|--eval=! -p|--print=! -g|--global --dry-run#",
     .synonyms =
         "i>install, a>add, rm>remove, c>create, "
         "add|audit|build|create|exec|info|init|install|link|outdated|patch|pm|publish|remove|repl|run|"
         "test|unlink|update|upgrade|why|x>*, *>run *",
     .launching = "x, exec",
     .closed = "run",
     .stands_for = "x>bunx"},
    {.names = "corepack|corepack.js", .traits = applets | options_first | runs_operand},
    {.names = "npx|npx-cli.js pnpx bunx uvx",
     .traits = options_first | runs_operand,
     .flags = "-c|--call=! -p|--package=! -y|--yes~"},
    {.names = "npm|npm-cli.js",
     .traits = subcommands | abbreviates,
     .flags =
         "-g|--global -f|--force -D|--save-dev -S|--save -P|--save-prod -O|--save-optional -E|--save-exact "
         "-y|--yes -s|--silent~ -q|--quiet~ -d|--verbose~ --loglevel=~ -C|--prefix=~ -w|--workspace= "
         "-ws|--workspaces --registry= --tag= --access= --otp= -m|--message= --ignore-scripts --dry-run# "
         "-c|--call=! --script-shell=! --shell=! --node-options=! --userconfig=! --globalconfig=! --git=! "
         "--editor=! --browser=! --package=! --location=>--global --no-audit~ --no-fund~ --if-present",
     .synonyms =
         "i[nstall]|add|isnt[all]>install, clean-install|ic|install-cl[ean]|isntall-[clean]>ci, "
         "install-t[est]|it>install-test, install-ci[-test]|cit|clean-install-[test]|si[t]>install-ci-test, "
         "un[install]|un[link]|rem[ove]|r[m]>uninstall, u[pdate]|u[pgrade]|u[dpate]>update, "
         "tes[t]|t[st]|run test|run-script test>test, run start|run-script start>start, "
         "run[-script]|runScript|rum|ur[n]>run, exe[c]|x>exec, explo[re]>explore, pu[blish]>publish, "
         "unp[ublish]>unpublish, dep[recate]>deprecate, dist-tag[s]|distTag[s]>dist-tag, ac[cess]>access, "
         "addu[ser]|add-[user]|addUser>adduser, logi[n]>login, logo[ut]>logout, to[ken]>token, "
         "ow[ner]|aut[hor]>owner, tea[m]>team, or[g]|og[r]>org, pro[file]>profile, con[fig]|c>config, "
         "set>config set, g[et]>config get, ca[che]>cache, ini[t]|cr[eate]|inn[it]>init, lin[k]|ln>link, "
         "aud[it]>audit, ded[upe]|dd[p]>dedupe, pru[ne]>prune, reb[uild]|rb>rebuild, pa[ck]>pack, "
         "vers[ion]|veri[son]>version, v[iew]|inf[o]|sho[w]>view, lis[t]>ls, pk[g]>pkg, ed[it]>edit",
     .launching = "exec, explore, init, run env",
     .closed = "run test start",
     .stands_for = "exec|exe|x>npx",
     .plumbing = "install ci update>git"},
    {.names = "pnpm|pnpm.cjs|pnpm.mjs|pnpm.js",
     .traits = subcommands | abbreviates,
     .flags =
         "-g|--global -f|--force -D|--save-dev|--dev -P|--save-prod|--prod|--production -O|--save-optional "
         "-E|--save-exact -r|--recursive~ -w|--workspace-root~ -C|--dir|--prefix=~ -F|--filter=~ "
         "--filter-prod=~ -s|--silent~ --reporter=~ --loglevel=~ --color~ --no-color~ --stream~ --parallel~ "
         "--aggregate-output~ --use-stderr~ --if-present --no-bail --fail-if-no-match --ignore-workspace "
         "--registry= --tag= --access= --otp= --frozen-lockfile --no-frozen-lockfile --lockfile-only "
         "--offline --prefer-offline --ignore-scripts --store-dir= --virtual-store-dir= --lockfile-dir= "
         "--modules-dir= --global-dir= --child-concurrency= --network-concurrency= --workspace-concurrency= "
         "--hoist-pattern= --public-hoist-pattern= --package-import-method= --test-pattern= --trust-policy= "
         "--changed-files-ignore-pattern= --resume-from= --add --dry-run# --no-git-checks "
         "-c|--shell-mode! --script-shell|--config.script-shell|--config.scriptShell=! --package=! "
         "--node-options|--config.node-options|--config.nodeOptions=! --userconfig|--config.userconfig=! "
         "--pnpmfile|--config.pnpmfile|--global-pnpmfile|--config.global-pnpmfile=! "
         "[exec|dlx|run] ...",
     .synonyms =
         "recursive|multi|m>-r, i>install, add>install --add, install *>install --add *, it>install-test, "
         "rm|un|uni|uninstall>remove, up|upgrade>update, ln>link, dislink>unlink, ls>list, rb>rebuild, "
         "c>config, set>config set, get>config get, t|tst>run test, run-script>run, "
         "add|approve-builds|audit|bin|cache|cat-file|cat-index|config|create|dedupe|deploy|dlx|doctor|env|"
         "exec|fetch|find-hash|help|ignored-builds|import|info|init|install|install-test|licenses|link|list|"
         "login|logout|outdated|pack|patch|patch-commit|patch-remove|prune|publish|rebuild|remove|root|run|"
         "self-update|setup|store|unlink|unpublish|update|version|view|whoami|why>*, *>run *",
     .launching = "exec, dlx, create, run env",
     .closed = "run",
     .stands_for = "dlx>pnpx",
     .plumbing = "install update>git"},
    {.names = "yarn|yarnpkg|yarn.js|yarn.cjs",
     .traits = subcommands,
     .flags = "-D|--dev -P|--peer -O|--optional -E|--exact -T|--tilde -W|--ignore-workspace-root-check "
              "-s|--silent~ --verbose~ --json~ --no-progress~ --non-interactive~ --cwd=~ -v|--version% "
              "-h|--help% --registry= --tag= --access= --otp= --force --frozen-lockfile|--immutable "
              "--pure-lockfile --no-lockfile --offline --prefer-offline --check-files --ignore-engines "
              "--ignore-optional --ignore-scripts --cache-folder= --global-folder= --link-folder= "
              "--modules-folder= --preferred-cache-folder= --mutex= --network-concurrency= "
              "--network-timeout= --proxy= --https-proxy= --use-yarnrc=! --global --workspace= "
              "[exec|dlx|run|node] ...",
     .synonyms =
         ">install, npm publish>publish, up>upgrade, global>--global, workspace *>--workspace *, "
         "access|add|audit|autoclean|bin|cache|check|config|create|dedupe|dlx|exec|generate-lock-entry|help|"
         "import|info|init|install|licenses|link|list|login|logout|node|npm|outdated|owner|pack|policies|"
         "publish|remove|run|set|tag|team|unlink|unplug|upgrade|upgrade-interactive|version|versions|why|"
         "workspace|workspaces>*, *>run *",
     .launching = "exec, dlx, create, node, run env",
     .closed = "run",
     .plumbing = "install add upgrade>git"},
    {.names = "pip|pip3",
     .traits = subcommands | abbreviates | versioned,
     .flags = "-q|--quiet~ -v|--verbose~ --python=! --log= --proxy= --cache-dir= --no-cache-dir~ --isolated "
              "--no-input~ --disable-pip-version-check~ -r|--requirement= -c|--constraint= -e|--editable= "
              "-t|--target= -U|--upgrade -I|--ignore-installed -i|--index-url|--pypi-url= --extra-index-url= "
              "-f|--find-links= -y|--yes --user --pre --break-system-packages --editor=!",
     .closed = "*",
     .plumbing = "install download wheel>git"},
    {.names = "uv poetry pipenv pdm hatch pipx conda",
     .traits = subcommands,
     .flags = "--dry-run#",
     .launching = "run, tool run",
     .plumbing = "add install lock pip sync update>git"},
    {.names = "gem twine dotnet", .traits = subcommands},
    // Bundler loads a Ruby program into its own process.
    {.names = "bundle|bundler",
     .traits = subcommands,
     .launching = "exec",
     .stands_for = "exec|exe|ex|e>*",
     .plumbing = "install update>git"},
    {.names = "rustup", .traits = subcommands, .launching = "run"},
    {.names = "cargo",
     .traits = subcommands,
     .flags =
         "-v|--verbose~ -q|--quiet~ --color=~ --locked --offline --frozen -C= -Z= --config=! -p|--package= "
         "-F|--features= -r|--release -j|--jobs= --manifest-path= --target= -f|--force -n|--dry-run# "
         "--allow-dirty --no-verify --workspace|--all --registry= --token= --git= --path=",
     .synonyms = "+*>, b>build, c>check, d>doc, r>run, t>test, rm>remove",
     .launching = "rustc, rustdoc",
     .closed = "*",
     .plumbing = "fetch update install>git"},
    {.names = "cargo-clippy cargo-fmt", .plumbing = "*>cargo"},
    {.names = "go",
     .traits = subcommands | single_dash,
     .flags = "-C= -exec|--exec=! -toolexec|--toolexec=! -vettool|--vettool=! -ldflags|--ldflags=!",
     .closed = "*",
     .inert_values = "-s -w",
     .plumbing = "get install mod>git"},
    {.names = "make|gmake",
     .traits = abbreviates | unordered,
     .flags = "-C|--directory= -f|--file|--makefile=< -I|--include-dir=< -j|--jobs?~ -k|--keep-going~ "
              "-s|--silent|--quiet~ "
              "-B|--always-make -n|--dry-run|--just-print|--recon -E|--eval=! "
              "SHELL=*|.SHELLFLAGS=*|*=*$*|*!=*|*=*;*|*=*`*|*=*&*|*=*\n*>--eval",
     .closed = "*"},
    {.names = "just",
     .traits = options_first,
     .flags = "-f|--justfile=< -c|--command=! --shell=! --shell-arg=! --set=! --chooser=!",
     .closed = "*"},
    {.names = "ninja", .flags = "-f=< -C= -j= -t=", .closed = "*"},
    {.names = "cmake", .flags = "-P=< -C=< -E=! --toolchain=<"},
    {.names = "gradle|gradlew",
     .flags = "-I|--init-script=< -b|--build-file=< -c|--settings-file=< -m|--dry-run# --task= "
              "-x|--exclude-task= publishToMavenLocal|*:publishToMavenLocal|publish*ToMavenLocal>install "
              "*:publish|publishTo*|*:publishTo*|publish*Repository>publish",
     .closed = "*"},
    {.names = "mvn|mvnw",
     .traits = single_dash,
     .flags =
         "-f|--file=< -s|--settings=< -Dexec.executable=! exec:*|*:exec-maven-plugin:*>-Dexec.executable",
     .closed = "*"},
    {.names = "pytest", .flags = "-c|--config-file=< --pdb|--trace< -k= -m=", .closed = "*"},
    {.names = "gcc g++ cc c++ clang clang++",
     .traits = single_dash,
     .flags = "-wrapper=! -B=! -fplugin=! -specs|--specs=<",
     .closed = "*"},
};

}  // namespace

// Interpreters, package managers and build tools.
std::span<const ToolEntry> language_tools() {
  return language_table;
}

}  // namespace execgate
