package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/hikyakuc/hikyakuc/compiler"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^ *```(.*?)\n(.*?)^ *```$")
	codeSpan    = regexp.MustCompile("`[^`]*`")
	link        = regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`)
	headingLine = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
	secretUse   = regexp.MustCompile(`{{secrets\.(\w+)}}`)
	commandLine = regexp.MustCompile("(?m)(?:^|[`(]|\\$ |then )hikyakuc ([a-z][^`\n|;&>#]*)")
)

// pages returns the text of each page of the manual, by its path.
func pages(t *testing.T) map[string]string {
	texts := map[string]string{}
	for _, pattern := range []string{"../../*.md", "../../docs/*.md", "../../docs/*/*.md"} {
		paths, _ := filepath.Glob(pattern) // the patterns are well formed
		if len(paths) == 0 {
			t.Fatalf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			texts[path] = string(text)
		}
	}
	return texts
}

// A section is a heading and what follows it, up to the next heading of any level.
type section struct{ anchor, text string }

func sections(page string) []section {
	list, inCode := []section{{}}, false
	for line := range strings.Lines(page) {
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			inCode = !inCode
		}
		if heading := headingLine.FindStringSubmatch(line); heading != nil && !inCode {
			words := notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), "")
			list = append(list, section{anchor: strings.ReplaceAll(words, " ", "-")})
		}
		list[len(list)-1].text += line
	}
	return list
}

// Each yaml block is a spec, or a part of one, that draws no diagnostic. One that opens with
// "```yaml wrong" must draw one. Tests and cases are left to runtime/workbench, which reads them.
func TestSpecsInTheDocsAreValid(t *testing.T) {
	for path, text := range pages(t) {
		for _, at := range codeBlock.FindAllStringSubmatchIndex(text, -1) {
			language, mark, _ := strings.Cut(text[at[2]:at[3]], " ")
			block := text[at[4]:at[5]]
			if language != "yaml" || mark == "file" || strings.HasPrefix(block, "tests:") || strings.HasPrefix(block, "cases:") {
				continue
			}
			t.Run(fmt.Sprint(filepath.Base(path), ":", 1+strings.Count(text[:at[0]], "\n")), func(t *testing.T) {
				p := newProject(t, block)
				p.write("order.jq", ".") // a file that a page shows beside its spec
				if !strings.HasPrefix(block, "version:") {
					p.complete(block)
				}
				if said := p.diagnostics(); (said != "") != strings.HasPrefix(mark, "wrong") {
					t.Errorf("%s\n%s", cmp.Or(said, "nothing is wrong with"), p.read("hikyaku.yaml"))
				}
			})
		}
	}
}

func (p *project) diagnostics() string {
	_, diags, err := compiler.Load([]string{p.path("hikyaku.yaml")}, compiler.Options{})
	p.must(err)
	var printed strings.Builder
	diags.Print(&printed, false)
	return strings.ReplaceAll(printed.String(), p.dir+string(filepath.Separator), "")
}

// complete writes the spec that a fragment is part of. A key that is no section goes to an http
// destination, a route or a router. The route joins every source to every destination.
func (p *project) complete(fragment string) {
	type object = map[string]any
	var keys object
	p.must(yaml.Unmarshal([]byte(fragment), &keys))
	destination := object{"name": "front-desk", "type": "https", "url": "https://example.com/{{.id}}"}
	route, router, secrets := object{"name": "all"}, object{}, object{}
	spec := object{
		"version": 1, "name": "docs", "secrets": secrets, "routes": []any{route},
		"sources": []any{object{"name": "in", "type": "stdin"}}, "destinations": []any{destination},
	}
	for _, use := range secretUse.FindAllStringSubmatch(fragment, -1) {
		secrets[use[1]] = "env:" + use[1]
	}
	homes := map[string]object{"tls": destination, "oauth2": destination, "sign": destination, "filter": route, "transforms": route, "fallback": router}
	for key, value := range keys {
		if home := homes[key]; home != nil {
			home[key] = value
		} else {
			spec[key] = value
		}
	}
	names := func(section string) (list []any) {
		for _, item := range spec[section].([]any) {
			list = append(list, item.(object)["name"])
		}
		return list
	}
	route["from"] = names("sources")
	if len(router) == 0 {
		route["to"] = names("destinations")
	} else {
		maps.Copy(router, object{"type": "static", "when": "has(msg.json.id)", "to": names("destinations")})
		route["router"] = router
	}
	text, err := yaml.Marshal(spec)
	p.must(err)
	p.write("hikyaku.yaml", string(text))

	// The files that fragments name.
	p.write("order.schema.json", "{}")
	p.write("maildrop/go.mod", "module example.com/maildrop\n")
}

func TestReadmeShowsTheRealDiagnostic(t *testing.T) {
	readme := pages(t)["../../README.md"]
	_, rest, _ := strings.Cut(readme, "```yaml\n")
	spec, _, _ := strings.Cut(rest, "```")
	p := newProject(t, strings.Replace(spec, "to: [out]", "to: [otu]", 1))
	p.contains(readme, "```\n"+strings.TrimSpace(p.diagnostics())+"\n```")
}

func TestLinksInTheDocsResolve(t *testing.T) {
	texts, anchors := pages(t), map[string][]string{}
	for path, text := range texts {
		texts[path] = codeBlock.ReplaceAllString(text, "")
		for _, s := range sections(text) {
			anchors[path] = append(anchors[path], s.anchor)
		}
	}
	for path, text := range texts {
		for _, l := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(text, ""), -1) {
			if strings.Contains(l[1], "://") {
				continue
			}
			target := filepath.Join(filepath.Dir(path), cmp.Or(l[1], filepath.Base(path)))
			if !present(target) || l[2] != "" && !slices.Contains(anchors[target], l[2]) {
				t.Errorf("%s: %s leads nowhere", path, l[0][1:])
			}
		}
		if name, ok := strings.CutPrefix(path, "../../docs/"); ok && name != "README.md" && !strings.Contains(texts["../../docs/README.md"], "("+name+")") {
			t.Errorf("the index does not list %s", name)
		}
	}
}

func TestCommandsInTheDocsExist(t *testing.T) {
	for path, text := range pages(t) {
		code := slices.Concat(codeBlock.FindAllString(text, -1), codeSpan.FindAllString(codeBlock.ReplaceAllString(text, ""), -1))
		for _, line := range commandLine.FindAllStringSubmatch(strings.ReplaceAll(strings.Join(code, "\n"), "\\\n", ""), -1) {
			cmd, args, err := newRoot().Find(strings.Fields(line[1]))
			if err == nil && cmd.HasSubCommands() && len(args) > 0 {
				err = cmd.ValidateArgs(args)
			} else if err == nil {
				cmd.InitDefaultHelpFlag()
				err = cmd.ParseFlags(args)
			}
			if err != nil && !strings.HasPrefix(line[1], "help") {
				t.Errorf("%s: hikyakuc %s: %v", path, line[1], err)
			}
		}
	}
}
