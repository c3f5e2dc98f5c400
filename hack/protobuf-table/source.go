package main

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path"
	"regexp"
	"strconv"
	"strings"
)

const metaPackage = "k8s.io/apimachinery/pkg/apis/meta/v1"

// The modules that hold a release's types.
func modulesOf(minor int) []string {
	extensions := "apiextensions-api"
	if minor < 38 {
		extensions = "apiextensions-apiserver"
	}
	return []string{"api", "apimachinery", "kube-aggregator", extensions}
}

var versionedPackage = regexp.MustCompile(
	`^k8s\.io/(api/\w+|apimachinery/pkg/apis/meta|[\w-]+/pkg/apis/api(extensions|registration))/v\d\w*$`)

var irrelevantFile = regexp.MustCompile(`_test\.go$|\.pb\.go$|^zz_generated|swagger_doc`)

// One Go package of API types.
type apiPackage struct {
	path, group string
	types       map[string]*declaration
	// The types that have a MarshalJSON method.
	marshalers map[string]bool
}

type declaration struct {
	pkg       *apiPackage
	name, doc string
	expr      ast.Expr
	// Import paths, by the names that its file gives them.
	imports map[string]string
}

func (p *apiPackage) apiVersion() string {
	return strings.TrimPrefix(p.group+"/"+path.Base(p.path), "/")
}

// The packages of a release's latest patch, by import path.
func download(minor int) map[string]*apiPackage {
	packages := map[string]*apiPackage{}
	for _, module := range modulesOf(minor) {
		command := exec.Command("go", "mod", "download", "-json", fmt.Sprintf("k8s.io/%s@v0.%d", module, minor))
		command.Dir = os.TempDir()
		// It fails for a module that needs a newer Go, but has then fetched and checked the source all the same.
		out, err := command.Output()
		var result struct{ Version, Zip, Sum, Error string }
		if json.Unmarshal(out, &result) != nil || result.Sum == "" {
			log.Fatalf("%s: %v %s", command, err, result.Error)
		}
		archive := must(zip.OpenReader(result.Zip))
		for _, file := range archive.File {
			folder, name := path.Split(strings.Replace(file.Name, "@"+result.Version, "", 1))
			folder = path.Clean(folder)
			if !versionedPackage.MatchString(folder) || path.Ext(name) != ".go" || irrelevantFile.MatchString(name) {
				continue
			}
			if packages[folder] == nil {
				packages[folder] = &apiPackage{path: folder, types: map[string]*declaration{}, marshalers: map[string]bool{}}
			}
			source := must(fs.ReadFile(archive, file.Name))
			packages[folder].add(must(parser.ParseFile(token.NewFileSet(), file.Name, source, parser.ParseComments)))
		}
		archive.Close()
	}
	return packages
}

func (p *apiPackage) add(file *ast.File) {
	imports := map[string]string{}
	for _, spec := range file.Imports {
		imported := must(strconv.Unquote(spec.Path.Value))
		if spec.Name != nil {
			imports[spec.Name.Name] = imported
		} else {
			imports[path.Base(imported)] = imported
		}
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv != nil && decl.Name.Name == "MarshalJSON" {
				p.marshalers[baseName(decl.Recv.List[0].Type)] = true
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					p.types[spec.Name.Name] = &declaration{p, spec.Name.Name, decl.Doc.Text(), spec.Type, imports}
				case *ast.ValueSpec:
					if spec.Names[0].Name != "GroupName" {
						continue
					}
					if literal, ok := spec.Values[0].(*ast.BasicLit); ok {
						p.group = must(strconv.Unquote(literal.Value))
					}
				}
			}
		}
	}
}

// The name of a type, without its package or a pointer's star.
func baseName(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return baseName(expr.X)
	case *ast.SelectorExpr:
		return expr.Sel.Name
	case *ast.Ident:
		return expr.Name
	}
	return ""
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
