-- Edits rules.ron of a new target through Neovim's own client, which counts columns in bytes.

local function expect(what, holds)
  local is_met = vim.wait(60000, holds, 10)
  assert(is_met, what .. ": " .. vim.inspect({ vim.api.nvim_get_current_line(), vim.diagnostic.get() }))
end

local function line()
  return vim.api.nvim_get_current_line()
end

local function from_cursor()
  return line():sub(vim.fn.col("."))
end

local function go_to(text)
  assert(vim.fn.search("\\V" .. text, "cw") > 0, text)
end

-- Waits for the only diagnostic to have these words, and gives the text that it marks.
local function marked(words)
  expect(words, function()
    local all = vim.diagnostic.get(0)
    return #all == 1 and all[1].message:find(words, 1, true) ~= nil
  end)
  local fault = vim.diagnostic.get(0)[1]
  return vim.fn.getline(fault.lnum + 1):sub(fault.col + 1, fault.end_col)
end

local function expect_no_faults()
  expect("no faults", function() return #vim.diagnostic.get() == 0 end)
end

local rules = vim.api.nvim_get_current_buf()
local id = vim.lsp.start_client({ cmd = { vim.env.GISEL, "lsp" }, root_dir = vim.fn.getcwd() })
vim.lsp.buf_attach_client(rules, id)
expect("a server", function() return vim.lsp.get_client_by_id(id) and vim.lsp.get_client_by_id(id).initialized end)

-- An unsaved slip, after letters of two, three and four bytes, and its quick fix.
local wide = "  /* é 加 😀 */ "
vim.fn.append(2, wide .. "Rule(twice, G_ADD(a, a), SHLU(a, 1)),")
assert(marked("did you mean `SHLI`"):find("^SHLU"))
go_to("SHLU")
vim.ui.select = function(actions, _, choose) choose(actions[1], 1) end
vim.lsp.buf.code_action()
expect("the fix", function() return line() == wide .. "Rule(twice, G_ADD(a, a), SHLI(a, 1))," end)
expect_no_faults()

-- Hover, references and the outline.
go_to("SHLI(a, 1)")
vim.lsp.buf.hover()
expect("a second window", function() return #vim.api.nvim_list_wins() == 2 end)
local float = vim.api.nvim_list_wins()[2]
local shown = table.concat(vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(float), 0, -1, true))
assert(shown:find("a << trunc(32, amount)", 1, true), shown)
vim.api.nvim_win_close(float, true)

vim.lsp.buf.references()
expect("three references", function() return #vim.fn.getqflist() == 3 end)
vim.cmd("cclose")
local first = vim.tbl_filter(function(item) return item.bufnr == rules end, vim.fn.getqflist())[1]
assert(vim.fn.getline(first.lnum):sub(first.col) == "SHLI(a, 1)),", vim.inspect(first))

vim.lsp.buf.document_symbol()
expect("an outline", function() return #vim.fn.getqflist() + #vim.fn.getloclist(0) > 10 end)
vim.cmd("cclose | lclose")

-- The definition of a register that a family makes, in another file.
go_to("r0)")
vim.cmd("normal! lr7")
vim.lsp.buf.definition()
expect("the family", function() return from_cursor():find("^r__N") ~= nil end)
vim.cmd("buffer " .. rules)
vim.cmd("silent %s/r7/r0/")

-- Completion of an option, in a rule that is still being typed.
vim.fn.append(2, wide .. "Rule(zero, G_SUB(a, a), LI(0), {pr")
local place = { line = 2, character = vim.fn.strchars(vim.fn.getline(3)) + 1 }
local params = { textDocument = { uri = vim.uri_from_bufnr(rules) }, position = place }
local items = vim.lsp.buf_request_sync(rules, "textDocument/completion", params, 60000)[id].result
local labels = vim.tbl_map(function(item) return item.label end, items)
assert(vim.tbl_contains(labels, "priority") and not vim.tbl_contains(labels, "G_ADD"), vim.inspect(labels))
marked("invalid RON")
vim.cmd("3delete")

-- Saving a wrong rule brings a counterexample, and mending it takes that away.
vim.cmd("silent 3s/a, 1/a,2/ | silent write")
assert(marked("inputs: a = "):find("SHLI(a,2)", 1, true))
vim.cmd("silent 3s/a,2/a,1/ | silent write")
expect_no_faults()

local format = vim.lsp.buf.format or vim.lsp.buf.formatting
format()
expect("the layout", function() return vim.fn.getline(3) == wide .. "Rule(twice, G_ADD(a, a), SHLI(a, 1))," end)
vim.cmd("qall!")
