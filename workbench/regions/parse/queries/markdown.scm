; The grammar's section nodes are not used as regions: an underlined heading does not start one.
(section (atx_heading . (_) @level heading_content: (_) @name (#set! drop " #+$|`")) @heading)
(section
  (setext_heading
    heading_content: (_) @name
    [(setext_h1_underline) (setext_h2_underline)] @level
    (#set! drop "`")) @heading)

(fenced_code_block) @string
[(minus_metadata) (plus_metadata)] @preamble @string

; An anchor or a comment above a heading belongs to that heading's section.
((html_block) @comment (#match? @comment "^<!--"))
([(html_block) (paragraph)] @attribute
  (#match? @attribute "^(<a\\s+(id|name)=[^>]*>\\s*(</a>)?|\\([\\w.:-]+\\)=|<!--.*(-next-line|-ignore\\s).*-->)\\s*$"))
