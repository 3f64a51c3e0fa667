#include "engine/commands/tool.hpp"

namespace execgate {
namespace {

using enum ToolEntry::Trait;

constexpr ToolEntry service_table[] = {
    {.names = "git",
     .traits = subcommands | abbreviates,
     .flags =
         "-q|--quiet~ --verbose~ --progress~ --upload-pack=! --receive-pack=! --exec=! "
         "[] -C= -c=! --config-env=! --exec-path?! --git-dir= --work-tree= --namespace= --attr-source= "
         "-p|--paginate -P|--no-pager --bare --no-optional-locks --no-replace-objects --literal-pathspecs "
         "[push] -f|--force --force-with-lease? --force-if-includes -d|--delete -n|--dry-run# -v|--verbose~ "
         "-u|--set-upstream -o|--push-option= --all|--branches --tags --prune --mirror>--force,--prune "
         "--no-verify --follow-tags --atomic --porcelain --repo= +*>--force,* :*>--delete,* *:*>* "
         "refs/heads/*|heads/*>* "
         "[commit] -m|--message= -F|--file= -a|--all -n|--no-verify --amend -c|--reedit-message= "
         "-C|--reuse-message= -s|--signoff -t|--template= -e|--edit -S|--gpg-sign? -i|--include -p|--patch "
         "-o|--only -u|--untracked-files? -v|--verbose~ --allow-empty --no-edit --author= --date= "
         "[reset] --hard --soft --mixed --merge --keep -p|--patch "
         "[clean] -f|--force -d -x -X -n|--dry-run# -i|--interactive -e|--exclude= "
         "[checkout] -b= -B= --orphan= -p|--patch --ours# --theirs# --pathspec-from-file=>-- "
         "[switch] -c|--create= -C|--force-create= --discard-changes>--force "
         "[checkout|switch] -f|--force -m|--merge -d|--detach -t|--track? "
         "[restore] -s|--source= -S|--staged# -W|--worktree^ --ours# --theirs# -p|--patch "
         "[branch] -d|--delete -D>--delete,--force -m|--move -M>--move,--force -c|--copy -C>--copy,--force "
         "-f|--force -r|--remotes -a|--all -l|--list -u|--set-upstream-to= -v|--verbose~ "
         "[tag] -d|--delete -f|--force -a|--annotate -m|--message= -F|--file= -s|--sign -l|--list "
         "[rebase] -i|--interactive -x|--exec=! -f|--force-rebase -m|--merge --onto= "
         "[merge] -m|--message= -F|--file= [rebase|merge|pull] -s|--strategy= -X|--strategy-option= "
         "[pull] -r|--rebase? [fetch|pull] -f|--force -p|--prune -t|--tags -a|--append -v|--verbose~ "
         "[clone] -b|--branch= -o|--origin= -u|--upload-pack=! -c|--config=! --template=! --depth= "
         "[add] -A|--all -f|--force -u|--update -p|--patch -n|--dry-run -v|--verbose~ "
         "[rm] -f|--force -r -n|--dry-run# --cached# "
         "[push|clean|reset|restore|checkout] -h# [prune|reflog|filter-repo|send-email|lfs|svn] "
         "-n|--dry-run# [checkout-index] -f|--force -a|--all [stash] "
         "-m|--message= -u|--include-untracked -a|--all "
         "[config] -f|--file= -l|--list -e|--edit -t|--type= --global --system --local "
         "[log|show|diff] -S= -G= --grep= [grep] -e= -O|--open-files-in-pager?! "
         "[difftool|mergetool] -x|--extcmd=! -t|--tool=! [worktree|submodule|gc] -f|--force",
     .synonyms = "stage>add, remote rm>remote remove, stash save>stash push, init-db>init",
     .launching = "bisect run, bisect--helper run, submodule foreach, submodule--helper foreach, "
                  "filter-branch, for-each-repo, merge-index, send-email, instaweb",
     .closed = "*",
     .inert_values =
         "color.* user.* advice.* core.quotepath=* core.quotePath=* core.autocrlf=* safe.directory=* "
         "commit.gpgsign=* commit.gpgSign=* init.defaultBranch=* core.pager=cat core.editor=true "
         "core.hooksPath=/dev/null core.fsmonitor=false core.pager= core.fsmonitor= core.editor=: "
         "sequence.editor=true sequence.editor=: pager.log=false pager.diff=false gc.auto=* "
         "maintenance.auto=* "
         "pull.* push.* log.* diff.renames=* diff.noprefix=* core.fileMode=* core.filemode=*",
     .helpers = "*",
     .plumbing =
         "am bisect bisect--helper checkout cherry-pick clone commit fetch gc maintenance merge pull rebase "
         "receive-pack remote repack restore revert stash submodule--helper switch worktree>git",
     .reading =
         "annotate,blame,branch,cat-file,check-ignore,cherry,describe,diff,diff-files,diff-index,diff-tree,"
         "for-each-ref,grep,log,ls-files,ls-tree,merge-base,name-rev,range-diff,reflog,remote $,rev-list,"
         "rev-parse,shortlog,show,show-branch,show-ref,stash list,stash show,status,tag $,whatchanged,"
         "worktree list",
     .built_in =
         "add am annotate apply archive bisect bisect--helper blame branch bundle cat-file check-attr "
         "check-ignore "
         "check-ref-format checkout checkout-index cherry cherry-pick clean clone commit commit-graph "
         "commit-tree config "
         "count-objects credential describe diff diff-files diff-index diff-tree difftool fast-export "
         "fast-import fetch "
         "for-each-ref format-patch fsck gc grep hash-object help init log ls-files ls-remote ls-tree "
         "maintenance merge "
         "merge-base merge-file merge-tree mergetool mv name-rev notes pack-refs prune pull push range-diff "
         "read-tree rebase reflog remote repack replace rerere reset restore rev-list rev-parse revert rm "
         "shortlog show show-branch show-ref sparse-checkout stash status submodule submodule--helper "
         "subtree switch "
         "symbolic-ref tag update-index update-ref var verify-commit verify-tag version whatchanged worktree "
         "write-tree "
         "filter-repo flow lfs svn"},
    {.names = "curl",
     .traits = abbreviates | unordered | hosts,
     .flags =
         "--url=@ -X|--request= -d|--data|--data-ascii=>-X=POST --data-raw=>--data,-X=POST "
         "--data-binary=>--data,-X=POST --data-urlencode=>--data,-X=POST --json=>--data,-X=POST "
         "-F|--form=>-X=POST --form-string=>--form,-X=POST -T|--upload-file=>-X=PUT "
         "-H|--header= -o|--output= -O|--remote-name -L|--location -k|--insecure -u|--user= -x|--proxy= "
         "-K|--config= -s|--silent~ -S|--show-error~ -v|--verbose~ -#|--progress-bar~ -f|--fail~ -I|--head "
         "-i|--include -G|--get>-X=GET -g|--globoff -a|--append -E|--cert= -C|--continue-at= -b|--cookie= "
         "-c|--cookie-jar= -D|--dump-header= -P|--ftp-port= -m|--max-time= -n|--netrc -N|--no-buffer "
         "-U|--proxy-user= -p|--proxytunnel -Q|--quote= -r|--range= -e|--referer= -J|--remote-header-name "
         "-Y|--speed-limit= -y|--speed-time= -t|--telnet-option= -z|--time-cond= -A|--user-agent= "
         "-w|--write-out= -4|--ipv4 -6|--ipv6 -q|--disable -Z|--parallel --compressed~",
     .closed = "*"},
    {.names = "wget",
     .traits = abbreviates | unordered | hosts,
     .flags =
         "-O|--output-document= -o|--output-file= -a|--append-output= -P|--directory-prefix= "
         "-i|--input-file= "
         "-q|--quiet~ -v|--verbose~ -nv|--no-verbose~ -b|--background -e|--execute=! --use-askpass=! "
         "-r|--recursive -m|--mirror>--recursive,--timestamping -N|--timestamping -l|--level= -c|--continue "
         "-nc|--no-clobber -np|--no-parent -nd|--no-directories -nH|--no-host-directories -t|--tries= "
         "-T|--timeout= -w|--wait= -Q|--quota= -U|--user-agent= -A|--accept= -R|--reject= -D|--domains= "
         "-H|--span-hosts -B|--base= -I|--include-directories= -X|--exclude-directories= --header= --method= "
         "--post-data= --post-file= --body-data= --body-file= --no-check-certificate"},
    {.names = "ssh",
     .traits = options_first | hosts | reads_code,
     .flags = "-o=!~ -F=!~ -N% -V% -T -t -v -q -p= -l= -i= -J= -L= -R= -D= -W= -E= -b= -c= -e= -m= -S=",
     .closed = "*",
     .inert_values = "BatchMode=* StrictHostKeyChecking=* ConnectTimeout=* UserKnownHostsFile=*",
     .own_operands = 1},
    {.names = "scp sftp", .flags = "-o=! -F=! -S=! -D=! -P= -i= -J="},
    {.names = "rsync",
     .flags = "-e|--rsh=! -a|--archive>--recursive -r|--recursive -v|--verbose~ -z|--compress -h -P "
              "-n|--dry-run# --exclude= "
              "--delete|--del|--delete-before|--delete-during|--delete-delay|--delete-after "
              "--delete-excluded>--delete --remove-source-files>--delete"},
    {.names = "nc|netcat ncat telnet", .traits = hosts, .flags = "-e|--exec=! -c|--sh-exec=! -w= -p= -x="},
    {.names = "docker podman",
     .traits = subcommands,
     .flags =
         "[] -H|--host= -c|--context= -D|--debug -l|--log-level= --config= --tls --tlsverify "
         "[container|image|volume|network|system|builder|buildx|compose] ++ "
         "[compose] -f|--file= -p|--project-name= --profile= --env-file= "
         "[run|create|exec] ... -d|--detach -e|--env= -i|--interactive< -t|--tty -u|--user= -w|--workdir= "
         "--privileged -v|--volume= --mount= -p|--publish= -P|--publish-all --network|--net= --pid= --rm "
         "--name= --cap-add= --device= --entrypoint= -a|--attach= -c|--cpu-shares= -h|--hostname= "
         "-l|--label= -m|--memory= "
         "[rm|rmi|down] -f|--force -v|--volumes -l|--link [prune|push|pull|ls|ps] -a|--all "
         "[prune] -f|--force --volumes [build] -f|--file= -t|--tag= -q|--quiet~ --push [up] -d|--detach",
     .synonyms =
         "run|create|exec|rm|kill|stop|start|restart|cp|commit|attach|logs|export|pause|rename>container *, "
         "ps|container ps|container list>container ls, container remove>container rm, "
         "rmi|image rmi|image remove>image rm, images|image list>image ls, "
         "build|builder build|buildx build|buildx b>image build, push|pull|tag|save|load|import>image *, "
         "volume remove>volume rm, network remove>network rm",
     .closed = "*",
     .helpers = "compose buildx credential-*",
     .stands_for = "compose>docker-compose"},
    {.names = "kubectl|oc",
     .traits = subcommands,
     .flags =
         "-n|--namespace= -s|--server= -v|--v=~ --context= --cluster= --user= --kubeconfig=! --token= --as= "
         "-A|--all-namespaces --all -f|--filename=< -k|--kustomize= -o|--output= -R|--recursive "
         "-l|--selector= "
         "-c|--container= --force --dry-run?# [logs] -f|--follow -p|--previous [exec|run|attach] -i|--stdin< "
         "-t|--tty "
         "[get|delete|describe|edit|patch|create|scale|label|annotate|rollout] "
         "ns|namespaces>namespace po|pods>pod no|nodes>node svc|services>service secrets>secret "
         "deploy|deployments|deployment.apps|deployments.apps>deployment cm|configmaps>configmap "
         "sts|statefulsets>statefulset ds|daemonsets>daemonset rs|replicasets>replicaset jobs>job "
         "cj|cronjobs>cronjob ing|ingresses>ingress sa|serviceaccounts>serviceaccount "
         "pv|persistentvolumes>persistentvolume pvc|persistentvolumeclaims>persistentvolumeclaim "
         "crd|crds|customresourcedefinitions>customresourcedefinition "
         "ns/*|namespace/*|namespaces/*>namespace,* po/*|pod/*|pods/*>pod,* no/*|node/*|nodes/*>node,* "
         "secret/*|secrets/*>secret,* svc/*|service/*|services/*>service,* "
         "deploy/*|deployment/*|deployments/*|deployment.apps/*>deployment,*",
     .closed = "*"},
    {.names = "terraform tofu",
     .traits = subcommands | single_dash,
     .flags = "-destroy|--destroy -auto-approve|--auto-approve~ -help#",
     .synonyms = "destroy>apply -destroy",
     .closed = "*"},
    {.names = "helm",
     .traits = subcommands,
     .flags = "-n|--namespace= --post-renderer=! -i|--install -f|--values= --dry-run?#",
     .synonyms = "un|del|delete>uninstall"},
    {.names = "gh",
     .traits = subcommands,
     .flags = "-R|--repo= [api] -X|--method= [repo] --visibility= --push",
     .synonyms =
         "pr new>pr create, issue new>issue create, repo new>repo create, release new>release create"},
    {.names = "psql",
     .traits = reads_code,
     .flags = "-c|--command=% -f|--file=< -l|--list% -d|--dbname= -h|--host= -p|--port= -U|--username=",
     .own_operands = 2},
    {.names = "mysql|mariadb mongosh",
     .traits = reads_code,
     .flags = "-e|--execute|--eval=% -h|--host= -P|--port= -u|--user= -p|--password?",
     .own_operands = 1},
    {.names = "redis-cli", .traits = reads_code, .flags = "-h= -p= -n= -a= -u= --scan% -x<"},
    {.names = "apt|apt-get", .traits = subcommands, .flags = "-y|--yes|--assume-yes -q|--quiet~"},
    {.names = "aws", .traits = subcommands, .flags = "--recursive --delete --dryrun|--dry-run#"},
    {.names = "hg",
     .traits = subcommands | abbreviates,
     .flags = "-R|--repository= --cwd= --config=! [update] -C|--clean [revert] -a|--all -n|--dry-run# "
              "[purge] -p|--print#",
     .synonyms = "up|checkout|co>update, clean>purge"},
    {.names = "ansible-playbook", .flags = "-C|--check# --syntax-check# --list-tasks# --list-hosts#"},
    {.names = "rclone", .traits = subcommands, .flags = "-n|--dry-run#"},
    {.names = "pulumi",
     .traits = subcommands,
     .flags = "--preview-only#",
     .synonyms = "update>up, down|dn>destroy"},
    {.names = "netlify|ntl", .traits = subcommands, .flags = "-p|--prod"},
    {.names = "wrangler supabase jj jsr serverless|sls", .traits = subcommands, .flags = "--dry-run#"},
    {.names = "gcloud gsutil az glab svn cdk fly|flyctl firebase prisma systemctl brew",
     .traits = subcommands},
};

}  // namespace

// Version control, and clients of the network and of services.
std::span<const ToolEntry> service_tools() {
  return service_table;
}

}  // namespace execgate
