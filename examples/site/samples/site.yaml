apiVersion: v1
kind: ConfigMap
metadata:
  name: hello-pages
data:
  index.html: <h1>Hello</h1>
---
apiVersion: demo.keelson.dev/v1
kind: Site
metadata:
  name: hello
spec:
  image: nginx:1.29
  pages: hello-pages
